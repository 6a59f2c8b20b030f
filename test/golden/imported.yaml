# DECIDE: these groups give no role: gpu. Give a group its role with --role GROUP=control-plane, worker, both, etcd or none.

config:
  kubestead:cluster:
    name: imported
    # DECIDE: this builds a new cluster. For one that runs, import with --live: that sets adopt, cni: none and its own endpoint.
    kubernetes:
      version: v1.33.4
      cni: calico
      podCidr: 10.233.64.0/18
      serviceCidr: 10.233.0.0/18
      swap: disable
      kubeProxy:
        mode: ipvs
      kubelet:
        clusterDNS: [ 169.254.25.10 ]
      endpoint:
        localProxy: {}
    addons:
      nodeLocalDns:
        address: 169.254.25.10
    hosts:
      ssh:
        user: deploy
        privateKeyFile: ~/.ssh/cluster
        bastion:
          host: 203.0.113.9
          user: deploy
          privateKeyFile: ~/.ssh/cluster
      nodes:
        - name: cp1
          address: 10.3.0.1
          role: control-plane
          ssh:
            host: 95.54.0.12
        - name: node-10-3-0-8
          address: 10.3.0.8
          role: worker
          ssh:
            port: 2222
        - name: node-10-3-0-9
          address: 10.3.0.9
          role: worker
          ssh:
            port: 2222
        # DECIDE: a password was not copied. Run: pulumi config set --secret --path 'kubestead:cluster.hosts.nodes[3].ssh.sudoPassword'
        - name: db
          address: 10.3.0.20
          role: worker
        # DECIDE: its groups (all, gpu) give no role, so it is no node.
        - name: node-10-3-0-30
          address: 10.3.0.30
          role: none
