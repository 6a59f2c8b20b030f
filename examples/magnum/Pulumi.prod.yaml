# yaml-language-server: $schema=../../stack.schema.json
config:
  kubestead:cluster:
    name: prod
    magnum:
      cloud: mycloud                    # in clouds.yaml
      existing: my-cluster              # or `template`, to make one
      nodeGroups:
        default-worker: { count: 2 }
        big-worker:
          flavor: large
          dockerVolume: 60Gi
          count: 2
          max: 6
          labels: { availability_zone: nova }
