# yaml-language-server: $schema=../../stack.schema.json
# docs/production.md explains each part, and how to send the backups to S3.
config:
  kubestead:cluster:
    name: prod
    protect: true
    kubernetes:
      version: 1.37.3
      endpoint: {virtualIp: 192.168.1.10}
      hardening: cis
      oidc: {issuerUrl: "https://login.example.com", clientId: kubernetes}
      backup: {schedule: hourly, keep: 48}
      kubelet:
        systemReserved: {cpu: 100m, memory: 256Mi}
      pools:
        web: {kubelet: {maxPods: 200}}
        batch:
          kubelet: {maxPods: 30}
          sysctls: {net.core.somaxconn: "8192"}
          files: [{path: /etc/batch/queue, content: "nightly\n", mode: "0644"}]
    addons:
      metricsServer: {}
      metalLb: {version: 0.16.2, addresses: [192.168.1.200-192.168.1.220]}
    passwords:
      grafana: {}
    pools:
      web: {role: worker}
      batch: {role: worker}
    hosts:
      ssh: {user: admin}
      nodes:
        - {name: cp1, address: 192.168.1.11, role: control-plane}
        - {name: cp2, address: 192.168.1.12, role: control-plane}
        - {name: cp3, address: 192.168.1.13, role: control-plane}
        - {name: w1, address: 192.168.1.21, pool: web}
        - {name: w2, address: 192.168.1.22, pool: batch}
