apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
bootstrapTokens:
  - ttl: 1m0s
localAPIEndpoint:
  advertiseAddress: 192.168.1.11
  bindPort: 6443
nodeRegistration:
  name: cp1
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
    - name: node-ip
      value: 192.168.1.11
  taints: []
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
clusterName: prod
kubernetesVersion: v1.34.3
controlPlaneEndpoint: 192.168.1.10:6443
networking:
  podSubnet: 10.244.0.0/16
  serviceSubnet: 10.96.0.0/12
  dnsDomain: cluster.local
apiServer:
  extraArgs:
    - name: encryption-provider-config
      value: /etc/kubernetes/pki/encryption.yaml
    - name: audit-policy-file
      value: /etc/kubernetes/audit/policy-a9f53e7a5f09c607.yaml
    - name: admission-control-config-file
      value: /etc/kubernetes/access/admission-f61531937c56a01f.yaml
    - name: oidc-ca-file
      value: /etc/kubernetes/access/oidc-6a7a7b55a24e9176.crt
    - name: audit-log-path
      value: /var/log/kubernetes/audit.log
    - name: audit-log-maxage
      value: "30"
    - name: audit-log-maxsize
      value: "100"
    - name: audit-log-maxbackup
      value: "10"
    - name: oidc-issuer-url
      value: https://login.example
    - name: oidc-client-id
      value: k
    - name: oidc-username-claim
      value: email
    - name: oidc-username-prefix
      value: "oidc:"
    - name: oidc-groups-claim
      value: groups
    - name: oidc-groups-prefix
      value: "oidc:"
    - name: oidc-signing-algs
      value: RS256,ES256
    - name: enable-admission-plugins
      value: NodeRestriction,DenyServiceExternalIPs
    - name: shutdown-delay-duration
      value: 5s
    - name: shutdown-watch-termination-grace-period
      value: 3s
    - name: profiling
      value: "false"
    - name: kubelet-certificate-authority
      value: /etc/kubernetes/pki/ca.crt
    - name: service-account-extend-token-expiration
      value: "false"
    - name: tls-cipher-suites
      value: TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256
  extraVolumes:
    - name: audit-policy
      hostPath: /etc/kubernetes/audit
      mountPath: /etc/kubernetes/audit
      readOnly: true
      pathType: DirectoryOrCreate
    - name: audit-log
      hostPath: /var/log/kubernetes
      mountPath: /var/log/kubernetes
      readOnly: false
      pathType: DirectoryOrCreate
    - name: access
      hostPath: /etc/kubernetes/access
      mountPath: /etc/kubernetes/access
      readOnly: true
      pathType: DirectoryOrCreate
controllerManager:
  extraArgs:
    - name: node-cidr-mask-size
      value: "24"
    - name: profiling
      value: "false"
    - name: terminated-pod-gc-threshold
      value: "1000"
scheduler:
  extraArgs:
    - name: profiling
      value: "true"
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
serverTLSBootstrap: true
seccompDefault: true
podPidsLimit: 100
tlsCipherSuites:
  - TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256
  - TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384
  - TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256
  - TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
  - TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
  - TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
---
# /etc/kubernetes/audit/policy-a9f53e7a5f09c607.yaml
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages:
  - RequestReceived
rules:
  - level: None
    resources:
      - group: coordination.k8s.io
      - group: ""
        resources:
          - events
  - level: Metadata
    resources:
      - group: ""
        resources:
          - secrets
  - level: None
    verbs:
      - get
      - list
      - watch
  - level: Metadata
---
# /etc/kubernetes/access/admission-f61531937c56a01f.yaml
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: PodSecurity
    configuration:
      apiVersion: pod-security.admission.config.k8s.io/v1
      kind: PodSecurityConfiguration
      defaults:
        enforce: baseline
        warn: restricted
        audit: restricted
      exemptions:
        namespaces:
          - kube-system
          - kube-flannel
          - longhorn-system
          - metallb-system
---
# /etc/kubernetes/access/oidc-6a7a7b55a24e9176.crt
-----BEGIN CERTIFICATE-----
