name: libvirt-components
description: One VM with two disks and two NICs, from the libvirt components and with no Kubernetes
runtime: nodejs
