# yaml-language-server: $schema=../../stack.schema.json
config:
  kubestead:cluster:
    name: prod
    existing: {kubeconfigFile: ~/.kube/config}
    hosts:
      ssh: {user: admin}
      nodes:
        - {name: cp1, address: 192.168.1.11, role: control-plane}
        - {name: w1, address: 192.168.1.21, role: worker}
    patching:
      revision: first # change it to patch again
      securityOnly: true
