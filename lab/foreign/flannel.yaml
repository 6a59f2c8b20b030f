# A pod network that kubestead has no part in.
apiVersion: v1
kind: ServiceAccount
metadata: { name: flannel, namespace: kube-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: flannel }
rules:
  - { apiGroups: [""], resources: [pods, nodes], verbs: [get, list, watch] }
  - { apiGroups: [""], resources: [nodes/status], verbs: [patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: flannel }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flannel }
subjects: [{ kind: ServiceAccount, name: flannel, namespace: kube-system }]
---
apiVersion: v1
kind: ConfigMap
metadata: { name: flannel, namespace: kube-system }
data:
  cni: '{"name":"cbr0","cniVersion":"0.3.1","plugins":[{"type":"flannel","delegate":{"isDefaultGateway":true}}]}'
  net-conf.json: '{"Network":"POD_CIDR","Backend":{"Type":"vxlan"}}'
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: kube-flannel, namespace: kube-system }
spec:
  selector: { matchLabels: { app: flannel } }
  template:
    metadata: { labels: { app: flannel } }
    spec:
      hostNetwork: true
      serviceAccountName: flannel
      tolerations: [{ operator: Exists }]
      initContainers:
        - name: install
          image: ghcr.io/flannel-io/flannel-cni-plugin:v1.10.0-flannel1
          command: [sh, -c, "cp -f /flannel /opt/cni/bin/ && cp /config/cni /etc/cni/net.d/10-flannel.conflist"]
          volumeMounts:
            - { name: programs, mountPath: /opt/cni/bin }
            - { name: networks, mountPath: /etc/cni/net.d }
            - { name: config, mountPath: /config }
      containers:
        - name: flannel
          image: ghcr.io/flannel-io/flannel:v0.28.11
          command: [/opt/bin/flanneld, --ip-masq, --kube-subnet-mgr, --iface=eth0]
          securityContext: { capabilities: { add: [NET_ADMIN, NET_RAW] } }
          env:
            - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: POD_NAMESPACE, value: kube-system }
          volumeMounts:
            - { name: run, mountPath: /run/flannel }
            - { name: config, mountPath: /etc/kube-flannel }
      volumes:
        - { name: config, configMap: { name: flannel } }
        - { name: run, hostPath: { path: /run/flannel } }
        - { name: programs, hostPath: { path: /opt/cni/bin } }
        - { name: networks, hostPath: { path: /etc/cni/net.d } }
