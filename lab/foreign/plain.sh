# A cluster as kubeadm's own guide leaves it: packages' places, no endpoint, and edits by hand.

prepare() {
  install_basics /usr/bin containerd runc
  containerd config default | sed -e 's/SystemdCgroup = false/SystemdCgroup = true/' -e 's|/usr/lib/cni|/opt/cni/bin|' \
    -e 's/restrict_oom_score_adj = false/restrict_oom_score_adj = true/' -e "s|sandbox_image = .*|sandbox_image = \"$(pause_image)\"|" \
    -e '/\.registry\]/,/config_path/s|config_path = ""|config_path = "/etc/containerd/certs.d"|' | write /etc/containerd/config.toml
  write /usr/lib/systemd/system/kubelet.service <<'END'
[Service]
ExecStart=/usr/bin/kubelet
Restart=always
RestartSec=3
[Install]
WantedBy=multi-user.target
END
  write /usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf <<'END'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=
ExecStart=/usr/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
END
  echo "KUBELET_EXTRA_ARGS=--node-ip=$address --max-pods=90 --v=1" | write /etc/default/kubelet
  systemctl daemon-reload
  systemctl enable --quiet kubelet
  systemctl restart containerd
}

found() {
  write /root/kubeadm.yaml <<END
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: $address}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v$VERSION
networking: {podSubnet: 10.200.0.0/16}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
failCgroupV1: false
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 0}
END
  kubeadm init --config /root/kubeadm.yaml $checks >&2
  add_flannel 10.200.0.0/16 >&2
  kubeadm token create --print-join-command
}

join() {
  "$@" $checks
  echo 'kubeReserved: {memory: 200Mi}' >>/var/lib/kubelet/config.yaml
  systemctl restart kubelet
}

edit_by_hand() {
  sed -i '/- kube-apiserver$/a\    - --event-ttl=2h' /etc/kubernetes/manifests/kube-apiserver.yaml
  until pgrep -f '^kube-apiserver.*event-ttl=2h' >/dev/null && kubectl get --raw /readyz; do sleep 2; done
}
