# yaml-language-server: $schema=../../stack.schema.json
config:
  kubestead:cluster:
    name: prod
    protect: true
    kubernetes:
      version: 1.37.3
      endpoint: {virtualIp: 192.168.1.10}
      auditLog: {}
    hosts:
      ssh: {user: admin}
      nodes:
        - {name: cp1, address: 192.168.1.11, role: control-plane}
        - {name: cp2, address: 192.168.1.12, role: control-plane}
        - {name: cp3, address: 192.168.1.13, role: control-plane}
        - {name: w1, address: 192.168.1.21, role: worker}
        - {name: w2, address: 192.168.1.22, role: worker}
