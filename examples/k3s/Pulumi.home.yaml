# yaml-language-server: $schema=../../stack.schema.json
config:
  kubestead:cluster:
    name: home
    k3s:
      version: v1.36.2+k3s1
      virtualIp: 192.168.1.10
    hosts:
      ssh: {user: pi}
      nodes:
        - {name: pi1, address: 192.168.1.11, role: both}
        - {name: pi2, address: 192.168.1.12, role: both}
        - {name: pi3, address: 192.168.1.13, role: both}
        - {name: nuc1, address: 192.168.1.21, role: worker, ssh: {user: admin}}
    addons:
      longhorn: {version: 1.10.1}
    patching:
      revision: first # change it to patch again
