{
set -euo pipefail
umask 022
export LC_ALL=C PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
fail() { echo "$*" >&2; exit 1; }
mkdir -p /var/lib/kubestead
exec 9>/run/kubestead.lock
flock --wait 1200 9 || fail "another kubestead run has been working on this host for 20 minutes"
changed=
put() {
  mkdir -p "$(dirname "$1")"
  (umask 077 && printf %s "$3" >"$1.new")
  chmod "$2" "$1.new"
  if cmp -s "$1.new" "$1"; then rm "$1.new"; else mv "$1.new" "$1" && changed=yes; fi
}
read -r os_id os_release os_like <<<"$(. /etc/os-release && echo "${ID:-linux} ${VERSION_ID:-rolling} ${ID_LIKE:-}")"
family=
if [[ " $os_id $os_like " != *" "@(rhel|fedora)" "* ]] && command -v apt-get >/dev/null; then
  family=debian system=$os_id-$os_release arch=$(dpkg --print-architecture)
else
  system=$os_id-${os_release%%.*} arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  if [[ $(readlink -f "$(command -v dnf)") = */dnf?(-3|4) && ! -e /run/ostree-booted ]]; then family=rhel; fi
fi
platform=$system/$arch
if [ "$family" = debian ]; then
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l
apt_options=(-q -y -o DPkg::Lock::Timeout=600 -o Acquire::Retries=3)
apt_options+=(-o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold)
list='deb [trusted=yes] file:/var/lib/kubestead-mirror/www/files/apt/{codename} ./
'
put /etc/kubestead/apt.list 600 "${list//\{codename\}/$(. /etc/os-release && echo "$VERSION_CODENAME")}"
mkdir -p /var/lib/kubestead/apt-lists/partial
apt_options+=(-o Dir::Etc::SourceList=/etc/kubestead/apt.list -o Dir::Etc::SourceParts=- -o Dir::State::Lists=/var/lib/kubestead/apt-lists)
changed=
[ ! -e /usr/local/share/ca-certificates/kubestead.crt ] || { rm /usr/local/share/ca-certificates/kubestead.crt && changed=yes; }
if [ -n "$changed" ] && command -v update-ca-certificates >/dev/null; then update-ca-certificates --fresh >&2; fi

is_installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }
hold_package() { ! is_installed "$1" || apt-mark hold "$1" >&2; }
relabel() { :; }
update_lists() {
  local output
  for _ in {1..200}; do
    output=$(apt-get "${apt_options[@]}" update 2>&1) && return
    [[ $output == *"Could not get lock"* ]] || break
    sleep 3
  done
  echo "$output" >&2
  return 1
}
install_packages() {
  local name missing=()
  for name; do is_installed "$name" || missing+=("$name"); done
  [ ${#missing[@]} -gt 0 ] || return 0
  update_lists || true
  # Finishes an installation that was cut off. If the lock is held, its holder is doing that.
  dpkg --configure -a --force-confdef --force-confold >&2 || true
  apt-get "${apt_options[@]}" install --no-install-recommends "${missing[@]}" >&2
}
elif [ "$family" = rhel ]; then
dnf_options=(--assumeyes --color=never --setopt=install_weak_deps=False)

changed=
[ ! -e /etc/pki/ca-trust/source/anchors/kubestead.crt ] || { rm /etc/pki/ca-trust/source/anchors/kubestead.crt && changed=yes; }
[ -z "$changed" ] || update-ca-trust extract >&2

declare -A rpm_names=([conntrack]=conntrack-tools
[dmsetup]=device-mapper
[iproute2]=iproute
[iptables]=iptables-nft
[iputils-ping]=iputils
[nfs-common]=nfs-utils
[open-iscsi]=iscsi-initiator-utils
[procps]=procps-ng)
# By what a package provides: curl-minimal stands for curl, and the two conflict.
is_installed() { rpm --quiet --query --whatprovides "${rpm_names[$1]:-$1}" || rpm --quiet --query "$1"; }
hold_package() {
  is_installed "$1" || return 0
  install_packages python3-dnf-plugin-versionlock
  dnf --quiet --disablerepo='*' versionlock add $(rpm --query --whatprovides --queryformat '%{NAME} ' "$1") >&2
}
relabel() { if command -v restorecon >/dev/null; then restorecon -i -R "$@"; fi; }
is_interrupted() { [ -n "$(dnf --quiet --disablerepo='*' repoquery --duplicates)" ]; }
finish_transaction() { ! is_interrupted || dnf "${dnf_options[@]}" remove --duplicates; }
install_packages() {
  local name missing=()
  for name; do is_installed "$name" || missing+=("${rpm_names[$name]:-$name}"); done
  [ ${#missing[@]} -gt 0 ] || return 0
  finish_transaction >&2 || true
  dnf "${dnf_options[@]}" install "${missing[@]}" >&2
}
else
  fail 'it has neither apt nor dnf 4, or its system is an image that they cannot change'
fi
# The packages' own services would listen, unprotected, on ports 80 and 5000.
for name in nginx docker-registry; do is_installed "$name" || systemctl mask --quiet "$name.service"; done
install_packages ca-certificates curl nginx docker-registry chrony dnsmasq-base
install -d -o www-data -g www-data -m 700 /var/lib/kubestead-mirror/registry

started=()
changed=
put /etc/kubestead-mirror/registry.yaml 644 'version: 0.1
log:
  level: warn
  accesslog:
    disabled: true
storage:
  filesystem:
    rootdirectory: /var/lib/kubestead-mirror/registry
  delete:
    enabled: true
http:
  net: unix
  addr: /run/kubestead-mirror-registry/socket
  relativeurls: true
'
put /etc/systemd/system/kubestead-mirror-registry.service 644 '# Written by kubestead. Edits are overwritten.
[Unit]
Description=kubestead mirror: registry
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
User=www-data
RuntimeDirectory=kubestead-mirror-registry
RuntimeDirectoryMode=0700
ExecStart=/usr/bin/docker-registry serve /etc/kubestead-mirror/registry.yaml
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target
'
systemctl daemon-reload
systemctl enable --quiet kubestead-mirror-registry
if [ -n "$changed" ]; then systemctl restart kubestead-mirror-registry; else systemctl start kubestead-mirror-registry; fi
started+=(kubestead-mirror-registry)
changed=
put /etc/kubestead-mirror/nginx.conf 644 '# Written by kubestead. Edits are overwritten.
user www-data;
worker_processes auto;
daemon off;
pid /run/kubestead-mirror-web.pid;
error_log stderr;
events {
  worker_connections 4096;
}
http {
  access_log off;
  server_tokens off;
  default_type application/octet-stream;
  server {
    listen 5000 ssl;
    ssl_protocols TLSv1.2 TLSv1.3;
    ssl_certificate /etc/kubestead-mirror/tls.crt;
    ssl_certificate_key /etc/kubestead-mirror/tls.key;
    root /var/lib/kubestead-mirror/www;
    autoindex on;
    location ~ ^/files/(manifests|charts)(/|$) {
      auth_basic files;
      auth_basic_user_file /etc/kubestead-mirror/readers;
    }
    location /v2/ {
      auth_basic registry;
      auth_basic_user_file /etc/kubestead-mirror/readers;
      limit_except GET {
        auth_basic registry;
        auth_basic_user_file /etc/kubestead-mirror/writers;
      }
      proxy_pass http://unix:/run/kubestead-mirror-registry/socket;
      proxy_http_version 1.1;
      proxy_set_header Host $http_host;
      proxy_request_buffering off;
      proxy_buffering off;
      proxy_read_timeout 15m;
      client_max_body_size 0;
    }
  }
}
'
put /etc/kubestead-mirror/tls.crt 644 CERT
put /etc/kubestead-mirror/tls.key 600 KEY
put /etc/kubestead-mirror/readers 644 'node:HASH
admin:HASH
'
put /etc/kubestead-mirror/writers 644 'admin:HASH
'
put /etc/systemd/system/kubestead-mirror-web.service 644 '# Written by kubestead. Edits are overwritten.
[Unit]
Description=kubestead mirror: HTTPS
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
ExecStart=/usr/sbin/nginx -c /etc/kubestead-mirror/nginx.conf
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target
'
systemctl daemon-reload
systemctl enable --quiet kubestead-mirror-web
if [ -n "$changed" ]; then systemctl restart kubestead-mirror-web; else systemctl start kubestead-mirror-web; fi
started+=(kubestead-mirror-web)
changed=

put /etc/systemd/system/kubestead-mirror-ntp.service 644 '# Written by kubestead. Edits are overwritten.
[Unit]
Description=kubestead mirror: NTP
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
ExecStart=/usr/sbin/chronyd -d -x '\''local stratum 10'\'' '\''allow all'\'' '\''cmdport 0'\'' '\''bindcmdaddress /'\'' '\''pidfile /run/chrony/kubestead.pid'\''
ExecStartPre=/usr/bin/install -d -o _chrony -g _chrony -m 700 /run/chrony
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target
'
systemctl daemon-reload
systemctl enable --quiet kubestead-mirror-ntp
if [ -n "$changed" ]; then systemctl restart kubestead-mirror-ntp; else systemctl start kubestead-mirror-ntp; fi
started+=(kubestead-mirror-ntp)
changed=
put /etc/kubestead-mirror/dnsmasq.conf 644 '# Written by kubestead. Edits are overwritten.
no-resolv
no-hosts
pid-file=
bind-dynamic
listen-address=10.0.0.5
domain-needed
server=10.0.0.1
host-record=w1,10.0.0.5
'
put /etc/systemd/system/kubestead-mirror-dns.service 644 '# Written by kubestead. Edits are overwritten.
[Unit]
Description=kubestead mirror: DNS
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
ExecStart=/usr/sbin/dnsmasq --keep-in-foreground --conf-file=/etc/kubestead-mirror/dnsmasq.conf
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target
'
systemctl daemon-reload
systemctl enable --quiet kubestead-mirror-dns
if [ -n "$changed" ]; then systemctl restart kubestead-mirror-dns; else systemctl start kubestead-mirror-dns; fi
started+=(kubestead-mirror-dns)
# One that cannot have its port ends at once.
sleep 1
for unit in "${started[@]}"; do
  systemctl is-active --quiet "$unit" || { journalctl --unit "$unit" --lines 12 --no-pager >&2; fail "$unit does not run"; }
done
} </dev/null
