# The cluster's DNS as Kubespray has it: the Service is not called kube-dns, and has the third address.
apiVersion: v1
kind: ServiceAccount
metadata: { name: coredns, namespace: kube-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: coredns }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view }
subjects: [{ kind: ServiceAccount, name: coredns, namespace: kube-system }]
---
apiVersion: v1
kind: ConfigMap
metadata: { name: coredns, namespace: kube-system }
data:
  Corefile: ".:53 {\n  ready\n  kubernetes cluster.local\n}\n"
---
apiVersion: v1
kind: Service
metadata: { name: coredns, namespace: kube-system, labels: { k8s-app: kube-dns } }
spec:
  clusterIP: 10.233.0.3
  selector: { k8s-app: kube-dns }
  ports: [{ port: 53, protocol: UDP }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: coredns, namespace: kube-system }
spec:
  selector: { matchLabels: { k8s-app: kube-dns } }
  template:
    metadata: { labels: { k8s-app: kube-dns } }
    spec:
      serviceAccountName: coredns
      dnsPolicy: Default
      tolerations: [{ key: node-role.kubernetes.io/control-plane }]
      containers:
        - name: coredns
          image: IMAGE
          args: [-conf, /config/Corefile]
          readinessProbe: { httpGet: { path: /ready, port: 8181 }, periodSeconds: 2 }
          volumeMounts: [{ name: config, mountPath: /config }]
      volumes: [{ name: config, configMap: { name: coredns } }]
