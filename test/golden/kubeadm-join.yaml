apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
discovery:
  file:
    kubeConfigPath: /etc/kubestead/discovery.conf
controlPlane:
  localAPIEndpoint:
    advertiseAddress: 192.168.1.11
    bindPort: 6443
nodeRegistration:
  name: "no"
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
    - name: node-ip
      value: 192.168.1.11
  taints: []
