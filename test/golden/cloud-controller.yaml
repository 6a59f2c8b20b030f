apiVersion: v1
kind: Secret
metadata:
  name: cloud-config
  namespace: kube-system
stringData:
  cloud.conf: |
    [Global]
    auth-url = "https://id.example/v3"
    application-credential-id = "id"
    application-credential-secret = "a\"b"
    [LoadBalancer]
    subnet-id = "subnet"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: openstack-cloud-controller
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: openstack-cloud-controller
rules:
  - apiGroups:
      - ""
    resources:
      - nodes
    verbs:
      - get
      - list
      - watch
      - patch
      - update
      - delete
  - apiGroups:
      - ""
    resources:
      - services
    verbs:
      - get
      - list
      - watch
      - patch
      - update
  - apiGroups:
      - ""
    resources:
      - nodes/status
      - services/status
    verbs:
      - patch
      - update
  - apiGroups:
      - ""
    resources:
      - configmaps
      - secrets
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - create
      - patch
      - update
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - get
      - create
      - update
  - apiGroups:
      - authentication.k8s.io
    resources:
      - tokenreviews
    verbs:
      - create
  - apiGroups:
      - authorization.k8s.io
    resources:
      - subjectaccessreviews
    verbs:
      - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: openstack-cloud-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: openstack-cloud-controller
subjects:
  - kind: ServiceAccount
    name: openstack-cloud-controller
    namespace: kube-system
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: openstack-cloud-controller
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: openstack-cloud-controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: openstack-cloud-controller
      annotations:
        kubestead/cloud-config: 8fdecca6057fa0d9c69b0c37d73a6261e3f0d04570d27051ae8489cac948e82f
    spec:
      hostNetwork: true
      dnsPolicy: Default
      tolerations:
        - operator: Exists
      serviceAccountName: openstack-cloud-controller
      priorityClassName: system-node-critical
      nodeSelector:
        node-role.kubernetes.io/control-plane: ""
      securityContext:
        runAsUser: 1001
      containers:
        - name: manager
          image: registry.k8s.io/provider-os/openstack-cloud-controller-manager:v1.34.0
          volumeMounts:
            - name: cloud
              mountPath: /etc/cloud
              readOnly: true
          command:
            - /bin/openstack-cloud-controller-manager
            - --cloud-config=/etc/cloud/cloud.conf
            - --cloud-provider=openstack
            - --cluster-name=prod
            - --bind-address=127.0.0.1
          resources:
            requests:
              cpu: 100m
      volumes:
        - name: cloud
          secret:
            secretName: cloud-config
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cinder-csi
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cinder-csi
rules:
  - apiGroups:
      - ""
    resources:
      - persistentvolumes
    verbs:
      - get
      - list
      - watch
      - create
      - patch
      - update
      - delete
  - apiGroups:
      - ""
    resources:
      - persistentvolumeclaims
    verbs:
      - get
      - list
      - watch
      - update
  - apiGroups:
      - ""
    resources:
      - persistentvolumeclaims/status
    verbs:
      - patch
  - apiGroups:
      - ""
    resources:
      - nodes
      - pods
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ""
    resources:
      - events
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
  - apiGroups:
      - storage.k8s.io
    resources:
      - storageclasses
      - csinodes
      - volumeattributesclasses
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - storage.k8s.io
    resources:
      - volumeattachments
    verbs:
      - get
      - list
      - watch
      - patch
  - apiGroups:
      - storage.k8s.io
    resources:
      - volumeattachments/status
    verbs:
      - patch
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cinder-csi
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cinder-csi
subjects:
  - kind: ServiceAccount
    name: cinder-csi
    namespace: kube-system
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: cinder.csi.openstack.org
spec:
  attachRequired: true
  podInfoOnMount: true
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cinder-csi-controller
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cinder-csi-controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cinder-csi-controller
      annotations:
        kubestead/cloud-config: 8fdecca6057fa0d9c69b0c37d73a6261e3f0d04570d27051ae8489cac948e82f
    spec:
      serviceAccountName: cinder-csi
      priorityClassName: system-cluster-critical
      containers:
        - name: attacher
          image: registry.k8s.io/sig-storage/csi-attacher:v4.10.0
          args:
            - --csi-address=/csi/csi.sock
            - --leader-election
            - --timeout=3m
            - --default-fstype=ext4
          volumeMounts:
            - name: socket
              mountPath: /csi
        - name: provisioner
          image: registry.k8s.io/sig-storage/csi-provisioner:v5.3.0
          args:
            - --csi-address=/csi/csi.sock
            - --leader-election
            - --timeout=3m
            - --default-fstype=ext4
            - --extra-create-metadata
          volumeMounts:
            - name: socket
              mountPath: /csi
        - name: resizer
          image: registry.k8s.io/sig-storage/csi-resizer:v1.14.0
          args:
            - --csi-address=/csi/csi.sock
            - --leader-election
            - --timeout=3m
            - --handle-volume-inuse-error=false
          volumeMounts:
            - name: socket
              mountPath: /csi
        - name: plugin
          image: registry.k8s.io/provider-os/cinder-csi-plugin:v1.34.0
          volumeMounts:
            - name: socket
              mountPath: /csi
            - name: cloud
              mountPath: /etc/cloud
              readOnly: true
          command:
            - /bin/cinder-csi-plugin
            - --endpoint=unix://csi/csi.sock
            - --cloud-config=/etc/cloud/cloud.conf
            - --cluster=prod
            - --provide-node-service=false
      volumes:
        - name: socket
          hostPath:
            path: /run/cinder-csi-controller
            type: DirectoryOrCreate
        - name: cloud
          secret:
            secretName: cloud-config
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cinder-csi-node
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cinder-csi-node
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cinder-csi-node
      annotations:
        kubestead/cloud-config: 8fdecca6057fa0d9c69b0c37d73a6261e3f0d04570d27051ae8489cac948e82f
    spec:
      hostNetwork: true
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists
      containers:
        - name: registrar
          image: registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.15.0
          args:
            - --csi-address=/csi/csi.sock
            - --kubelet-registration-path=/var/lib/kubelet/plugins/cinder.csi.openstack.org/csi.sock
          volumeMounts:
            - name: socket
              mountPath: /csi
            - name: registration
              mountPath: /registration
        - name: plugin
          image: registry.k8s.io/provider-os/cinder-csi-plugin:v1.34.0
          volumeMounts:
            - name: socket
              mountPath: /csi
            - name: cloud
              mountPath: /etc/cloud
              readOnly: true
            - name: kubelet
              mountPath: /var/lib/kubelet
              mountPropagation: Bidirectional
            - name: devices
              mountPath: /dev
              mountPropagation: HostToContainer
          command:
            - /bin/cinder-csi-plugin
            - --endpoint=unix://csi/csi.sock
            - --cloud-config=/etc/cloud/cloud.conf
            - --provide-controller-service=false
          securityContext:
            privileged: true
      volumes:
        - name: socket
          hostPath:
            path: /var/lib/kubelet/plugins/cinder.csi.openstack.org
            type: DirectoryOrCreate
        - name: registration
          hostPath:
            path: /var/lib/kubelet/plugins_registry
            type: DirectoryOrCreate
        - name: kubelet
          hostPath:
            path: /var/lib/kubelet
            type: DirectoryOrCreate
        - name: devices
          hostPath:
            path: /dev
            type: DirectoryOrCreate
        - name: cloud
          secret:
            secretName: cloud-config
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: cinder
  annotations:
    storageclass.kubernetes.io/is-default-class: "true"
provisioner: cinder.csi.openstack.org
allowVolumeExpansion: true
volumeBindingMode: WaitForFirstConsumer
