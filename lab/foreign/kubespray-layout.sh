# A cluster that is laid out as Kubespray 2.30 does it: etcd as a service, nginx on each worker, its own kubelet unit,
# certificates in /etc/kubernetes/ssl, and a CoreDNS that is not kubeadm's. CONTROL_PLANES has NAME=ADDRESS for each.
addresses=$(for pair in $CONTROL_PLANES; do echo "${pair#*=}"; done)
first=$(head -1 <<<"$addresses")
first_name=${CONTROL_PLANES%%=*}
ssl=/etc/ssl/etcd/ssl
listed() { for each in $addresses; do printf "$1" "$each"; done; }

prepare() {
  install_basics /usr/local/bin openssl
  fetch "github.com/containerd/containerd/releases/download/v$CONTAINERD/containerd-$CONTAINERD-linux-$arch.tar.gz" | tar -xzC /usr/local
  fetch "github.com/opencontainers/runc/releases/download/v$RUNC/runc.$arch" | write /usr/local/bin/runc 755
  ctr oci spec | sed -E 's/"(hard|soft)": [0-9]+/"\1": 4000/' | write /etc/containerd/cri-base.json
  write /etc/containerd/config.toml <<END
version = 3
[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = true
max_container_log_line_size = 32768
[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
base_runtime_spec = "/etc/containerd/cri-base.json"
options = { SystemdCgroup = true, BinaryName = "/usr/local/bin/runc" }
[plugins."io.containerd.cri.v1.images"]
pinned_images.sandbox = "$(pause_image)"
registry.config_path = "/etc/containerd/certs.d"
END
  unit containerd 'ExecStart=/usr/local/bin/containerd' Type=notify Delegate=yes KillMode=process
  unit kubelet EnvironmentFile=/etc/kubernetes/kubelet.env 'ExecStart=/usr/local/bin/kubelet $KUBELET_ARGS'
  mkdir -p /etc/kubernetes/{ssl,manifests}
  ln -s /etc/kubernetes/ssl /etc/kubernetes/pki
  echo "KUBELET_ARGS=--v=2 --node-ip=$address --hostname-override=$name --config=/etc/kubernetes/kubelet-config.yaml" \
    "--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf" \
    "--pod-infra-container-image=$(pause_image)" | write /etc/kubernetes/kubelet.env
  write /etc/kubernetes/kubelet-config.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: "$address"
authentication: {anonymous: {enabled: false}, webhook: {enabled: true}, x509: {clientCAFile: /etc/kubernetes/ssl/ca.crt}}
authorization: {mode: Webhook}
cgroupDriver: systemd
clusterDNS: [10.233.0.3]
clusterDomain: cluster.local
containerRuntimeEndpoint : unix:///var/run/containerd/containerd.sock
eventRecordQPS: 50
failCgroupV1: false
kubeReserved: {cpu: "100m", memory: "256Mi"}
maxPods: 110
protectKernelDefaults: true
rotateCertificates: true
staticPodPath: /etc/kubernetes/manifests
END
  grep -qw "$address" <<<"$addresses" || echo 'systemReserved: {cpu: "200m", memory: "512Mi"}' >>/etc/kubernetes/kubelet-config.yaml
  systemctl daemon-reload
  systemctl enable --quiet kubelet
  systemctl enable --quiet --now containerd
}

unit() { printf '%s\n' '[Service]' Restart=always RestartSec=3 "${@:2}" '[Install]' WantedBy=multi-user.target | write "/etc/systemd/system/$1.service"; }

# Prints etcd's certificates for every host, as an archive in base64.
make_etcd_certificates() {
  cd "$(mktemp -d)"
  openssl req -x509 -newkey rsa:2048 -nodes -days 36500 -subj /CN=etcd-ca -keyout ca-key.pem -out ca.pem 2>/dev/null
  for pair in $CONTROL_PLANES; do
    for kind in member admin node; do
      openssl req -x509 -newkey rsa:2048 -nodes -days 36500 -subj "/CN=etcd-$kind-${pair%=*}" -CA ca.pem -CAkey ca-key.pem \
        -addext basicConstraints=CA:FALSE -addext "subjectAltName=$(listed IP:%s,)IP:127.0.0.1" \
        -keyout "$kind-${pair%=*}-key.pem" -out "$kind-${pair%=*}.pem" 2>/dev/null
    done
  done
  tar -cz . | base64 -w0
}

start_etcd() {
  mkdir -p $ssl && base64 -d <<<"$1" | tar -xzC $ssl
  for program in etcd etcdctl etcdutl; do fetch "etcd/$program" | write /usr/local/bin/$program 755; done
  write /etc/etcd.env <<END
ETCD_NAME=etcd${address##*.}
ETCD_DATA_DIR=/var/lib/etcd
ETCD_ADVERTISE_CLIENT_URLS=https://$address:2379
ETCD_LISTEN_CLIENT_URLS=https://$address:2379,https://127.0.0.1:2379
ETCD_INITIAL_ADVERTISE_PEER_URLS=https://$address:2380
ETCD_LISTEN_PEER_URLS=https://$address:2380
ETCD_INITIAL_CLUSTER=$(for each in $addresses; do echo "etcd${each##*.}=https://$each:2380"; done | paste -sd,)
ETCD_ELECTION_TIMEOUT=5000
ETCD_HEARTBEAT_INTERVAL=250
ETCD_AUTO_COMPACTION_RETENTION=8
ETCD_ENABLE_V2=true
END
  for side in "" PEER_; do
    printf "ETCD_$side%s\n" CLIENT_CERT_AUTH=true TRUSTED_CA_FILE=$ssl/ca.pem "CERT_FILE=$ssl/member-$name.pem" "KEY_FILE=$ssl/member-$name-key.pem"
  done >>/etc/etcd.env
  unit etcd Type=notify EnvironmentFile=/etc/etcd.env ExecStart=/usr/local/bin/etcd
  write /etc/kubernetes/kubescheduler-config.yaml <<END
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}
END
  systemctl daemon-reload
  systemctl enable --quiet --now etcd
}

use_own_api_server() { sed -i 's|server: .*|server: https://127.0.0.1:6443|' /etc/kubernetes/{admin,kubelet,scheduler,controller-manager}.conf; }

# Prints the command that joins another node.
found() {
  write /etc/kubernetes/kubeadm-config.yaml <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: $address}
certificateKey: "$(printf 'ab%.0s' {1..32})"
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
clusterName: cluster.local
kubernetesVersion: v$VERSION
certificatesDir: /etc/kubernetes/ssl
controlPlaneEndpoint: $first:6443
networking: {podSubnet: 10.233.64.0/18, serviceSubnet: 10.233.0.0/18}
dns: {disabled: true}
etcd:
  external:
    endpoints: [$(listed '"https://%s:2379",')]
    caFile: $ssl/ca.pem
    certFile: $ssl/node-$first_name.pem
    keyFile: $ssl/node-$first_name-key.pem
apiServer:
  certSANs: [$(listed %s,) localhost, 127.0.0.1, "::1"]
  extraArgs: [{name: anonymous-auth, value: "True"}, {name: bind-address, value: "::"}, {name: profiling, value: "False"}]
controllerManager:
  extraArgs: [{name: node-cidr-mask-size-ipv4, value: "24"}]
scheduler:
  extraArgs: [{name: config, value: /etc/kubernetes/kubescheduler-config.yaml}]
  extraVolumes:
    - {name: config, hostPath: /etc/kubernetes/kubescheduler-config.yaml, mountPath: /etc/kubernetes/kubescheduler-config.yaml, readOnly: true}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: iptables
conntrack: {maxPerCore: 0}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
clusterDNS: [10.233.0.3]
END
  {
    kubeadm init --config /etc/kubernetes/kubeadm-config.yaml --upload-certs $checks
    use_own_api_server
    kubectl -n kube-system get configmap kube-proxy -o yaml | sed 's|server: .*|server: https://127.0.0.1:6443|' | kubectl replace -f -
    add_flannel 10.233.64.0/18
    fetch foreign/coredns.yaml | sed "s|IMAGE|$(kubeadm config images list --kubernetes-version "$VERSION" | grep coredns)|" | kubectl apply -f -
  } >&2
  kubeadm token create --print-join-command | sed "s|127.0.0.1|$first|"
}

join_control_plane() {
  "$@" $checks --control-plane --apiserver-advertise-address "$address" --certificate-key "$(printf 'ab%.0s' {1..32})"
  use_own_api_server
}

join_worker() {
  write /etc/nginx/nginx.conf <<END
error_log stderr notice;
events {}
stream {
  upstream kube_apiserver {
    least_conn;
$(listed '    server %s:6443;\n')
  }
  server {
    listen 127.0.0.1:6443;
    proxy_pass kube_apiserver;
    proxy_connect_timeout 1s;
  }
}
END
  write /etc/kubernetes/manifests/nginx-proxy.yml <<END
apiVersion: v1
kind: Pod
metadata: {name: nginx-proxy, namespace: kube-system}
spec:
  hostNetwork: true
  containers:
  - {name: nginx-proxy, image: "$NGINX", volumeMounts: [{name: config, mountPath: /etc/nginx}]}
  volumes:
  - name: config
    hostPath:
      path: /etc/nginx
END
  "$@" $checks
  sed -i 's|server: .*|server: https://localhost:6443|' /etc/kubernetes/kubelet.conf
  systemctl restart kubelet
  echo key | write "$ssl/node-$name-key.pem" 600
  sed -i '1i nameserver 10.233.0.3' /etc/resolv.conf
}
