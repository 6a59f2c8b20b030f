#!/bin/sh -e
# Stands in for install.sh of k3s 1.34, as it runs with the download and the start skipped.
{ [ "$INSTALL_K3S_SKIP_DOWNLOAD" = true ] || [ "$INSTALL_K3S_SKIP_DOWNLOAD" = binary ]; } && [ -x /usr/local/bin/k3s ] || { echo "[ERROR] Executable k3s binary not found" && exit 1; }
name=k3s
[ "$1" = server ] || name=k3s-$1
env | grep -Ei '^(no|https?)_proxy=' >/etc/systemd/system/$name.service.env || true
cat >/etc/systemd/system/$name.service <<END
[Service]
EnvironmentFile=-/etc/systemd/system/$name.service.env
Type=notify
NotifyAccess=all
TimeoutStartSec=0
ExecStart=/usr/local/bin/k3s $1
[Install]
WantedBy=multi-user.target
END
cat >/usr/local/bin/$name-uninstall.sh <<END
#!/bin/sh
systemctl disable --now $name
rm -rf /etc/systemd/system/$name.service /etc/rancher/k3s /var/lib/rancher/k3s /usr/local/bin/k3s*
END
chmod +x /usr/local/bin/$name-uninstall.sh
systemctl enable $name
