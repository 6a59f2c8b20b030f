apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
bootstrapTokens:
  - ttl: 1m0s
localAPIEndpoint:
  advertiseAddress: fd10::11
  bindPort: 6443
nodeRegistration:
  name: cp1
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
    - name: node-ip
      value: fd10::11,10.0.0.11
  taints: []
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
clusterName: prod
kubernetesVersion: v1.37.3
controlPlaneEndpoint: "[fd10::10]:6443"
networking:
  podSubnet: fd00:244::/56,10.244.0.0/16
  serviceSubnet: fd00:96::/112,10.96.0.0/12
  dnsDomain: cluster.local
apiServer:
  extraArgs:
    - name: shutdown-delay-duration
      value: 5s
    - name: shutdown-watch-termination-grace-period
      value: 3s
controllerManager:
  extraArgs:
    - name: node-cidr-mask-size-ipv6
      value: "64"
    - name: node-cidr-mask-size-ipv4
      value: "24"
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
