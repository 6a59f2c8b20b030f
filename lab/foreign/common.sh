# What the clusters share that are built without kubestead. The caller sets VERSION, and LAB, the address of the lab's servers.
set -euo pipefail
name=$(hostname)
address=$(hostname -I | cut -d' ' -f1)
export KUBECONFIG=/etc/kubernetes/admin.conf

write() { install -D -m "${2:-644}" /dev/stdin "$1"; }
fetch() { curl -fsS "http://$LAB/$1"; }

# install_basics FOLDER_FOR_PROGRAMS PACKAGE...
install_basics() {
  arch=$(dpkg --print-architecture)
  apt-get -qq update
  apt-get -qq install -y --no-install-recommends conntrack curl ethtool iproute2 iptables procps "${@:2}" >/dev/null
  for program in kubeadm kubelet kubectl; do fetch "dl.k8s.io/release/v$VERSION/bin/linux/$arch/$program" | write "$1/$program" 755; done
  mkdir -p /opt/cni/bin
  fetch "github.com/containernetworking/plugins/releases/download/v1.9.1/cni-plugins-linux-$arch-v1.9.1.tgz" | tar -xzC /opt/cni/bin
  printf '%s\n' net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1 net.core.somaxconn=2048 | write /etc/sysctl.d/99-cluster.conf
  sysctl -q -p /etc/sysctl.d/99-cluster.conf
  for registry in registry.k8s.io ghcr.io docker.io; do
    printf '[host."http://%s:5000/v2/%s"]\noverride_path = true\n' "$LAB" $registry | write /etc/containerd/certs.d/$registry/hosts.toml
  done
}

pause_image() { kubeadm config images list --kubernetes-version "$VERSION" | grep /pause:; }

add_flannel() { fetch foreign/flannel.yaml | sed "s|POD_CIDR|$1|" | kubectl apply -f -; }

# These hosts are containers on cgroup v1.
checks=--ignore-preflight-errors=all
