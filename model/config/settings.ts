// `npm run generate` writes this from the schema. `Late` is what a setting may be in place of text, such as an Output.

export interface ClusterSettings<Late = never> {
  /** The cluster's name. */
  name: string;
  /** Makes `pulumi destroy` refuse, until an `up` has turned it off. */
  protect?: boolean;
  /** A cluster that kubeadm builds. */
  kubernetes?: KubernetesSettings<Late>;
  /** A k3s cluster, in place of `kubernetes`. */
  k3s?: K3sSettings;
  /** A MicroK8s cluster on `hosts`, in place of `kubernetes`. */
  microk8s?: MicroK8sSettings;
  /** Any cluster on `hosts` that is only to be patched. */
  existing?: ExistingSettings<Late>;
  /** Rolling updates of the nodes' packages. */
  patching?: PatchingSettings;
  /** Where the nodes get their software. */
  sources?: SourceSettings<Late>;
  /** Existing machines, reached by SSH. */
  hosts?: {
    /** The largest packet that the network carries between any two hosts. */
    mtu?: number;
    /** How to log in to every host. */
    ssh?: {
      /** The SSH port. By default, that of your SSH configuration, or 22. */
      port?: number;
      /** The user to log in as; any but root needs sudo. By default, that of your SSH configuration, or root. */
      user?: string | Late;
      /** An SSH configuration, in place of `~/.ssh/config`. */
      configFile?: string | Late;
      /** A private key file, or the public one of a key in your agent. `~/` is your home folder. */
      privateKeyFile?: string | Late;
      /** A private key, as text. */
      privateKey?: string | Late;
      /** The private key's passphrase. */
      passphrase?: string | Late;
      /** The user's password. */
      password?: string | Late;
      /** An SSH agent, in place of `SSH_AUTH_SOCK`. */
      agentSocket?: string | Late;
      /** The password for sudo. `password` by default. */
      sudoPassword?: string | Late;
      /** A jump host. It takes the host's user and credentials unless it has its own. */
      bastion?: {
        /** The bastion's name or address. */
        host: string | Late;
        /** The SSH port. By default, that of your SSH configuration, or 22. */
        port?: number;
        /** The user to log in as; any but root needs sudo. By default, that of your SSH configuration, or root. */
        user?: string | Late;
        /** An SSH configuration, in place of `~/.ssh/config`. */
        configFile?: string | Late;
        /** A private key file, or the public one of a key in your agent. `~/` is your home folder. */
        privateKeyFile?: string | Late;
        /** A private key, as text. */
        privateKey?: string | Late;
        /** The private key's passphrase. */
        passphrase?: string | Late;
        /** The user's password. */
        password?: string | Late;
        /** An SSH agent, in place of `SSH_AUTH_SOCK`. */
        agentSocket?: string | Late;
        /** Its public key or fingerprint. By default `known_hosts` decides, or else it is trusted on first use. */
        hostKey?: string | Late;
      };
    };
    /** The hosts. */
    nodes: Array<{
      /** The node's name in Kubernetes, or a range such as `w[001:500]`. */
      name: string;
      /** The address that the other nodes reach it on. A range has `10.0.1.[1:200]` or `10.0.1.1-10.0.2.244`. */
      address: string | Late;
      /** For a dual stack, its address in the other family. */
      secondAddress?: string;
      /** Its role, unless its pool gives it. */
      role?: "control-plane" | "worker" | "both" | "etcd" | "none";
      /** A pool to take the role, labels and taints from. */
      pool?: string;
      /** Overrides `hosts.ssh`. */
      ssh?: {
        /** The SSH port. By default, that of your SSH configuration, or 22. */
        port?: number;
        /** The user to log in as; any but root needs sudo. By default, that of your SSH configuration, or root. */
        user?: string | Late;
        /** An SSH configuration, in place of `~/.ssh/config`. */
        configFile?: string | Late;
        /** A private key file, or the public one of a key in your agent. `~/` is your home folder. */
        privateKeyFile?: string | Late;
        /** A private key, as text. */
        privateKey?: string | Late;
        /** The private key's passphrase. */
        passphrase?: string | Late;
        /** The user's password. */
        password?: string | Late;
        /** An SSH agent, in place of `SSH_AUTH_SOCK`. */
        agentSocket?: string | Late;
        /** The password for sudo. `password` by default. */
        sudoPassword?: string | Late;
        /** A jump host. It takes the host's user and credentials unless it has its own. */
        bastion?: {
          /** The bastion's name or address. */
          host: string | Late;
          /** The SSH port. By default, that of your SSH configuration, or 22. */
          port?: number;
          /** The user to log in as; any but root needs sudo. By default, that of your SSH configuration, or root. */
          user?: string | Late;
          /** An SSH configuration, in place of `~/.ssh/config`. */
          configFile?: string | Late;
          /** A private key file, or the public one of a key in your agent. `~/` is your home folder. */
          privateKeyFile?: string | Late;
          /** A private key, as text. */
          privateKey?: string | Late;
          /** The private key's passphrase. */
          passphrase?: string | Late;
          /** The user's password. */
          password?: string | Late;
          /** An SSH agent, in place of `SSH_AUTH_SOCK`. */
          agentSocket?: string | Late;
          /** Its public key or fingerprint. By default `known_hosts` decides, or else it is trusted on first use. */
          hostKey?: string | Late;
        };
        /** The name, alias or address to connect to, or a range of them. `address` by default. */
        host?: string | Late;
        /** Its public key or fingerprint. By default `known_hosts` decides, or else it is trusted on first use. */
        hostKey?: string | Late;
      };
      /** Node labels. Changed in place. */
      labels?: Record<string, string>;
      /** Node taints. Changed in place. */
      taints?: Array<{
        /** The taint's key. */
        key: string;
        /** The taint's value. */
        value?: string;
        /** What it does to pods that do not tolerate it. */
        effect: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
      }>;
    }>;
  };
  /** VMs to make on libvirt, in place of `hosts`. */
  libvirt?: {
    /** The hypervisor. `qemu:///system` by default. */
    uri?: string;
    /** Several hypervisors on a shared bridge, in place of `uri`. */
    hypervisors?: Array<{
      /** What pools call it. A stack that had only `uri` knew that one as `default`. */
      name: string;
      /** Its libvirt URI. */
      uri: string;
    }>;
    /** A host that your `ssh` reaches the VMs through. By default, that of a `qemu+ssh` URI. */
    jumpHost?: string;
    /** A cloud image: a path or an HTTP(S) URL. qcow2, raw, compressed, or a Vagrant `.box`. */
    image: string;
    /** The SHA-256 or SHA-512 of the file as it is published. */
    imageChecksum?: string;
    /** The network that the VMs join. */
    network: {
      /** The VMs' network, in IPv4 or IPv6. */
      cidr: string;
      /** For a dual stack, its addresses in the other family. */
      secondCidr?: string;
      /** Its MTU, which the VMs' NICs and the pod network follow. */
      mtu?: number;
      /** For a network that kubestead makes. `nat` by default. */
      mode?: "nat" | "routed" | "isolated";
      /** A libvirt network to use as it is, in place of making one. */
      existing?: string;
      /** A bridge on the hypervisors to use, in place of making a network. */
      bridge?: string;
      /** The VMs' DNS domain. */
      domain?: string;
      /** With `existing` or `bridge`. The network's first address by default. */
      gateway?: string;
      /** The same, for `secondCidr`. */
      secondGateway?: string;
      /** The VMs' DNS servers. The gateway by default. */
      dns?: Array<string>;
    };
    /** Where the disks go. */
    storagePool?: {
      /** A directory pool to use, such as `default`. It is never deleted. */
      existing?: string;
      /** The folder of a pool to make. `/var/lib/libvirt/images/CLUSTER` by default. */
      path?: string;
    };
    /** What a new VM is set up with. */
    cloudInit?: {
      /** The main user, who has sudo without a password. */
      user?: string;
      /** Public keys that may log in as the main user. */
      authorizedKeys?: Array<string>;
      /** The main user's password, for the console. Only its hash goes to the VM. */
      password?: string;
      /** More users. */
      users?: Array<{
        /** The user's name. */
        name: string;
        /** Public keys that may log in as this user. */
        authorizedKeys?: Array<string>;
        /** For the console. Only its hash goes to the VM. */
        password?: string;
        /** Gives it sudo without a password. */
        sudo?: boolean;
      }>;
      /** NTP servers. By default, the image's own. */
      ntp?: Array<string>;
      /** Packages to install at first boot. */
      packages?: Array<string>;
      /** Your own cloud-config, as a map or text. Maps are merged and lists joined. */
      userData?: unknown;
    };
    /** Run without KVM, in software. It is many times slower. */
    emulation?: boolean;
    /** The VMs' architecture, which must be the image's. */
    arch?: "amd64" | "arm64";
    /** `bios` on amd64 by default. arm64 has only `uefi`. */
    firmware?: "bios" | "uefi";
    /** `host-passthrough` by default, with KVM. */
    cpuMode?: "host-passthrough" | "host-model" | "maximum";
    /** QEMU's cache mode for the disks. */
    diskCache?: "none" | "writeback" | "writethrough" | "unsafe";
    /** Adds the channel for qemu-guest-agent. */
    guestAgent?: boolean;
    /** Adds a VNC display, open to every user of the hypervisor. A new VM has none, unless `vncAddress` is set. */
    vnc?: boolean;
    /** Where VNC listens on the hypervisor. It has no password. */
    vncAddress?: string;
    /** Start the VMs when the hypervisor starts. */
    autostart?: boolean;
    /** How long a VM may take to come up. */
    bootTimeoutSeconds?: number;
  };
  /** Servers to make on OpenStack, in place of `hosts`. */
  openstack?: {
    /** The entry in clouds.yaml. By default `OS_CLOUD`, or else the `OS_*` variables. */
    cloud?: string;
    /** The region. By default, that of the credentials. */
    region?: string;
    /** The name or id of a cloud image in Glance. */
    image: string;
    /** The flavor's name, for pools that give none. */
    flavor?: string;
    /** The network that the servers join. */
    network: {
      /** The subnet's addresses. With `existing`, it picks the subnet. */
      cidr: string;
      /** Set before any port exists. By default the cloud's own, which is then read. */
      mtu?: number;
      /** The subnet's DNS servers. */
      dns?: Array<string>;
      /** The name or id of a network to use as it is, with its own router. */
      existing?: string;
      /** The external network, for the router's gateway and for floating IPs. */
      external?: string;
      /** Where Neutron itself takes addresses from, such as for load balancers. */
      allocationPool?: string;
      /** For a dual stack, a subnet of the other family. */
      secondCidr?: string;
    };
    /** The networks that may reach SSH and the API from outside, such as your office's. */
    allowFrom?: Array<string>;
    /** More ports to open on every node. */
    openPorts?: Array<{
      /** The port, or the first of a range. */
      port: number;
      /** The last port of a range. */
      lastPort?: number;
      /** Its protocol. */
      protocol?: "tcp" | "udp";
      /** Who may connect. */
      from: string;
    }>;
    /** A jump host, so that no node needs a floating IP. */
    bastion?: {
      /** Its flavor. */
      flavor: string;
      /** Its image. By default, the nodes'; for OpenShift it is required. */
      image?: string;
      /** Boots it from a volume of this size. */
      disk?: string;
      /** Raise it to give it a new system disk. */
      rebuild?: number;
    };
    /** What holds the API's address. `octavia`, unless `kubernetes.endpoint` is given. */
    endpoint?: "octavia" | "virtual-ip";
    /** Octavia's provider, such as `ovn`. By default, the cloud's. */
    loadBalancerProvider?: string;
    /** Cinder's zone for new volumes and claims. By default the server's, if Cinder has one of that name. */
    volumeZone?: string;
    /** Installs the cloud controller. `{}` takes the defaults. */
    cloudController?: {
      /** Installs Cinder CSI too, with a default StorageClass. */
      cinder?: boolean;
      /** The StorageClass's volume type. */
      volumeType?: string;
      /** Serves Services of type LoadBalancer. By default it does if the cloud has Octavia. */
      loadBalancers?: boolean;
      /** With the `ovn` provider: the networks that may reach those Services. By default, `allowFrom`. */
      clients?: Array<string>;
      /** The release of cloud-provider-openstack. By default the first for the cluster's minor version. */
      version?: string;
      /** An application credential for it. By default one is made. */
      credentialId?: string;
      /** That credential's secret. */
      credentialSecret?: string;
    };
    /** What a new server is set up with. */
    cloudInit?: {
      /** The main user, who has sudo without a password. */
      user?: string;
      /** Public keys that may log in as the main user. */
      authorizedKeys?: Array<string>;
      /** The main user's password, for the console. Only its hash goes to the VM. */
      password?: string;
      /** More users. */
      users?: Array<{
        /** The user's name. */
        name: string;
        /** Public keys that may log in as this user. */
        authorizedKeys?: Array<string>;
        /** For the console. Only its hash goes to the VM. */
        password?: string;
        /** Gives it sudo without a password. */
        sudo?: boolean;
      }>;
      /** NTP servers. By default, the image's own. */
      ntp?: Array<string>;
      /** Packages to install at first boot. */
      packages?: Array<string>;
      /** Your own cloud-config, as a map or text. Maps are merged and lists joined. */
      userData?: unknown;
    };
    /** `first-use` is for a cloud that does not show a server's console log. */
    hostKeys?: "console" | "first-use";
    /** How long a server may take to come up. */
    bootTimeoutSeconds?: number;
  };
  /** A Magnum cluster and its node groups, in place of all else. */
  magnum?: {
    /** The entry in clouds.yaml. By default `OS_CLOUD`, or else the `OS_*` variables. */
    cloud?: string;
    /** The region. By default, that of the credentials. */
    region?: string;
    /** The name or id of a cluster to use. It is never deleted. */
    existing?: string;
    /** A cluster template to make, and a cluster from it. */
    template?: {
      /** The nodes' image. A new one upgrades the cluster. */
      image: string;
      /** The external network. */
      externalNetwork: string;
      /** The default workers' flavor. */
      flavor: string;
      /** The control planes' flavor. */
      controlPlaneFlavor: string;
      /** A volume for each node's containers. A group can have one only if this is set. */
      dockerVolume?: string;
      /** The pod network. `calico` for a new cluster. */
      networkDriver?: string;
      /** Such as `cinder`. */
      volumeDriver?: string;
      /** The nodes' DNS server. By default, Magnum's. */
      dns?: string;
      /** Gives each node a floating IP. */
      floatingIps?: boolean;
      /** Puts the API behind Octavia. Several control planes need it. */
      loadBalancer?: boolean;
      /** Magnum's labels, such as `kube_tag`. New ones upgrade the cluster. */
      labels?: Record<string, string>;
    };
    /** The name or id of a template to make a cluster from, or to upgrade it to. */
    existingTemplate?: string;
    /** For a new cluster. 1 by default. */
    controlPlanes?: number;
    /** For a new cluster: a Nova key pair that may log in to its nodes. */
    keyPair?: string;
    /** For a new cluster. They are merged with the template's. */
    labels?: Record<string, string>;
    /** For a new cluster: a network to make for it. By default Magnum makes one. */
    network?: {
      /** The subnet's addresses. */
      cidr: string;
      /** Set before any port exists. */
      mtu?: number;
      /** The subnet's DNS servers. */
      dns?: Array<string>;
      /** The external network, for the router. */
      external: string;
    };
    /** How a node is emptied before it is removed or suspended. */
    drain?: {
      /** How long a drain may wait for its pods to leave. */
      timeoutSeconds?: number;
      /** How long Longhorn may take to move or rebuild replicas. 3600 by default. */
      storageTimeoutSeconds?: number;
      /** Evict pods with emptyDir volumes, whose data is then lost. */
      deleteEmptyDirData?: boolean;
      /** Namespaces whose pods may lose their emptyDir data. */
      disposableNamespaces?: Array<string>;
      /** A pod with any of these labels may lose its emptyDir data. */
      disposableLabels?: Record<string, string>;
      /** Evict pods that no controller will make again. */
      deleteUnmanagedPods?: boolean;
      /** Lets a node be removed or rebuilt although persistent volumes are stored on it. */
      discardLocalVolumes?: boolean;
    };
    /** Lets servers be removed or suspended with no drain when the cluster's API does not answer. */
    allowUndrained?: boolean;
    /** How long one operation may take. */
    timeoutSeconds?: number;
    /** Node groups by name. `default-worker` is the cluster's own. */
    nodeGroups?: Record<string, {
      /** Its role. `worker` by default. */
      role?: string;
      /** By default, the cluster's. */
      flavor?: string;
      /** By default, the cluster's. */
      image?: string;
      /** By default, the cluster's. */
      dockerVolume?: string;
      /** Magnum's labels, not Kubernetes'. */
      labels?: Record<string, string>;
      /** Without it, `labels` replace all of the cluster's. */
      mergeLabels?: boolean;
      /** How many nodes. */
      count?: number;
      /** The fewest nodes. 0 by default. */
      min?: number;
      /** The most nodes. No limit by default. */
      max?: number;
      /** `count` is then only the size that it starts with. */
      autoscaled?: boolean;
      /** Servers to remove, by name or id. `count` counts the others. */
      remove?: Array<string>;
      /** Drains its nodes and suspends its Heat stack. */
      suspended?: boolean;
      /** A suspension deletes its servers, and new ones come when it ends. Without Heat there is no other kind. */
      deleteWhenSuspended?: boolean;
      /** Raise it to make a new group in its place, and then delete the old. */
      rebuild?: number;
      /** Takes over a group of this name that is there already. */
      adopt?: boolean;
    }>;
  };
  /** OpenStack prepared for OpenShift, in place of all else. */
  openshift?: {
    /** The entry in clouds.yaml. The installer reads no `OS_*` variables. */
    cloud: string;
    /** The cluster is `NAME.baseDomain`. */
    baseDomain: string;
    /** The pull secret, as JSON text. */
    pullSecret?: string;
    /** A file that holds it, in place of `pullSecret`. */
    pullSecretFile?: string;
    /** Public keys that may log in to the nodes and the bastion. */
    sshKeys?: Array<string>;
    /** The machines' network. `external` is required. */
    network: {
      /** The subnet's addresses. With `existing`, it picks the subnet. */
      cidr: string;
      /** Set before any port exists. By default the cloud's own, which is then read. */
      mtu?: number;
      /** The subnet's DNS servers. */
      dns?: Array<string>;
      /** The name or id of a network to use as it is, with its own router. */
      existing?: string;
      /** The external network, for the router's gateway and for floating IPs. */
      external?: string;
      /** Where Neutron itself takes addresses from, such as for load balancers. */
      allocationPool?: string;
    };
    /** A floating IP that you have already. By default one is made. */
    apiFloatingIp?: string;
    /** The same, for applications. */
    ingressFloatingIp?: string;
    /** The control plane. */
    controlPlane: {
      /** How many. */
      count?: number;
      /** Their flavor. */
      flavor: string;
      /** Availability zones to spread them over. */
      zones?: Array<string>;
      /** Boots them from volumes of this size. */
      disk?: string;
      /** The type of those volumes. */
      volumeType?: string;
      /** `hard` never puts two on one host. */
      antiAffinity?: "soft" | "hard";
    };
    /** The workers. */
    workers: {
      /** How many. */
      count?: number;
      /** Their flavor. */
      flavor: string;
      /** Availability zones to spread them over. */
      zones?: Array<string>;
      /** Boots them from volumes of this size. */
      disk?: string;
      /** The type of those volumes. */
      volumeType?: string;
      /** `hard` never puts two on one host. */
      antiAffinity?: "soft" | "hard";
    };
    /** From 4.15 on, only the first. */
    networkType?: "OVNKubernetes" | "OpenShiftSDN";
    /** Addresses for pods. */
    podCidr?: string;
    /** The size of each node's share of `podCidr`. */
    nodeCidrPrefix?: number;
    /** Addresses for Services. */
    serviceCidr?: string;
    /** More CAs for the nodes to trust, besides the cloud's. */
    caCertificate?: string;
    /** A mirror registry. */
    mirror?: {
      /** The mirrors of each repository. */
      repositories: Record<string, Array<string>>;
      /** The mirror's private CA. */
      caCertificate?: string;
    };
    /** Lets Keystone's users log in. `{}` takes the defaults. */
    keystone?: {
      /** Keystone's URL. By default, that of the credentials. */
      url?: string;
      /** The domain whose users may log in. */
      domain?: string;
      /** Its CA or self-signed certificate. By default, the cloud's CA. */
      caCertificate?: string;
    };
    /** The volume type of the StorageClass `cinder`. */
    volumeType?: string;
    /** Where the image registry keeps its data. */
    registry?: "swift" | "cinder";
    /** Requires Octavia, which Services of type LoadBalancer need. */
    octavia?: boolean;
    /** A jump host on the machines' network. */
    bastion?: {
      /** Its flavor. */
      flavor: string;
      /** Its image. By default, the nodes'; for OpenShift it is required. */
      image?: string;
      /** Boots it from a volume of this size. */
      disk?: string;
      /** Raise it to give it a new system disk. */
      rebuild?: number;
    };
    /** The networks that may reach SSH and the API from outside, such as your office's. */
    allowFrom?: Array<string>;
    /** What the bastion is set up with. */
    cloudInit?: {
      /** The main user, who has sudo without a password. */
      user?: string;
      /** Public keys that may log in as the main user. */
      authorizedKeys?: Array<string>;
      /** The main user's password, for the console. Only its hash goes to the VM. */
      password?: string;
      /** More users. */
      users?: Array<{
        /** The user's name. */
        name: string;
        /** Public keys that may log in as this user. */
        authorizedKeys?: Array<string>;
        /** For the console. Only its hash goes to the VM. */
        password?: string;
        /** Gives it sudo without a password. */
        sudo?: boolean;
      }>;
      /** NTP servers. By default, the image's own. */
      ntp?: Array<string>;
      /** Packages to install at first boot. */
      packages?: Array<string>;
      /** Your own cloud-config, as a map or text. Maps are merged and lists joined. */
      userData?: unknown;
    };
    /** `first-use` is for a cloud that does not show a server's console log. */
    hostKeys?: "console" | "first-use";
    /** How long a server may take to come up. */
    bootTimeoutSeconds?: number;
    /** Merged into install-config.yaml. */
    installConfig?: Record<string, unknown>;
    /** Runs the installer, and on destroy its `destroy cluster`. `{}` takes the defaults. */
    install?: {
      /** The installer. */
      program?: string;
      /** Where it keeps its files. `.kubestead/openshift/CLUSTER` by default. */
      folder?: string;
    };
  };
  /** Build from a bundle, for a site without internet. */
  offline?: OfflineSettings;
  /** What runs on the cluster. */
  addons?: {
    /** For `kubectl top` and autoscaling. */
    metricsServer?: {
      /** Its release. By default, the recorded one. */
      version?: string;
      /** Does not verify kubelets. Otherwise they get certificates from the cluster's CA. */
      kubeletInsecureTls?: boolean;
    };
    /** Headlamp, reached by port forwarding. `{}` takes the defaults. */
    dashboard?: {
      /** The release of Headlamp. By default, the recorded one. */
      version?: string;
    };
    /** Volumes in a folder on the node. `{}` takes the defaults. */
    localPath?: {
      /** The release of local-path-provisioner. By default, the recorded one. */
      version?: string;
      /** Where on each node the volumes are. */
      folder?: string;
      /** Makes it the default StorageClass. */
      isDefault?: boolean;
    };
    /** A DNS cache on each node of a kubeadm cluster. `{}` takes the defaults. */
    nodeLocalDns?: {
      /** The release of k8s-dns-node-cache. By default, the recorded one. */
      version?: string;
      /** Its address on each node, which nothing else may have. */
      address?: string;
    };
    /** Replicated volumes, and the host packages that they need. */
    longhorn?: {
      /** Its release. Longhorn is upgraded one minor version at a time. */
      version: string;
      /** Its longhorn.yaml, as a path or URL. By default, that of the release. */
      manifest?: string;
    };
    /** Addresses for LoadBalancer Services. */
    metalLb?: {
      /** Its release. */
      version: string;
      /** Free ranges on the nodes' network, such as 10.0.0.200-10.0.0.220. */
      addresses: Array<string>;
      /** Its metallb-native.yaml, as a path or URL. By default, that of the release. */
      manifest?: string;
    };
    /** Your own manifests by name: each a path or URL. */
    manifests?: Record<string, string>;
    /** Your own Helm charts, by release name. */
    charts?: Record<string, {
      /** Its name in `repository`, or a path, a URL or an `oci://` reference. */
      chart: string;
      /** The URL of a chart repository. */
      repository?: string;
      /** Its version. A chart from a repository or registry needs one. */
      version?: string;
      /** A namespace that exists, or that `manifests` makes. */
      namespace?: string;
      /** The chart's values. */
      values?: Record<string, unknown>;
      /** Installs it as Helm does, hooks included. By default, unless the stack is offline or has its objects already. */
      asRelease?: boolean;
    }>;
    /** For a manifest or chart: the others that it waits for. */
    after?: Record<string, Array<string>>;
  };
  /** Your own commands and playbooks. */
  hooks?: {
    /** By name. They run once the machines are there, before any becomes a node. */
    afterMachines?: Record<string, {
      /** A shell command, run on this machine. */
      run?: string;
      /** An Ansible playbook, in place of `run`. */
      playbook?: string;
      /** Change it to run the hook again. */
      revision?: string;
    }>;
    /** By name. They run once the cluster is ready. */
    afterCluster?: Record<string, {
      /** A shell command, run on this machine. */
      run?: string;
      /** An Ansible playbook, in place of `run`. */
      playbook?: string;
      /** Change it to run the hook again. */
      revision?: string;
    }>;
  };
  /** Passwords to generate, by name. They are in the output `passwords`. */
  passwords?: Record<string, {
    /** In letters and digits, which every console's keyboard has. */
    length?: number;
    /** Raise it for a new password. */
    revision?: number;
    /** A user of every VM who gets it, for a login at the console. */
    consoleUser?: string;
  }>;
  /** Groups of like nodes, by name. */
  pools?: Record<string, {
    /** `both` is a control plane that also runs workloads. `etcd` runs only etcd. `none` is no node. */
    role?: "control-plane" | "worker" | "both" | "etcd" | "none";
    /** Node labels. Changed in place. */
    labels?: Record<string, string>;
    /** Node taints. Changed in place. */
    taints?: Array<{
      /** The taint's key. */
      key: string;
      /** The taint's value. */
      value?: string;
      /** What it does to pods that do not tolerate it. */
      effect: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
    }>;
    /** How many VMs. 1 by default. */
    count?: number;
    /** vCPUs for each. 2 by default. */
    cpus?: number;
    /** Memory for each. 2Gi by default. */
    memory?: string;
    /** The system disk of each. libvirt: 20Gi by default. OpenStack: boots from a volume of this size. */
    disk?: string;
    /** The pool's own address range. By default it follows from the pool's name. */
    addresses?: string;
    /** Nodes to leave out, by name or number. `count` counts the others. */
    remove?: Array<string>;
    /** Raise it to give each VM a new system disk, one at a time. 0 by default. */
    rebuild?: number;
    /** Overrides `libvirt.image` or `openstack.image`. */
    image?: string;
    /** The checksum of the pool's own image. */
    imageChecksum?: string;
    /** Blank disks by name. They grow in place and survive a rebuild. */
    dataDisks?: Record<string, string>;
    /** Data disks that one edit may delete, by name or as `VM.DISK`: dropped ones, or those of VMs that go. */
    discardDisks?: Array<string>;
    /** More NICs. */
    nics?: Array<{
      /** A libvirt network. */
      network?: string;
      /** A bridge on the hypervisor. */
      bridge?: string;
      /** Its MTU. */
      mtu?: number;
      /** Its network, with `addresses`. */
      cidr?: string;
      /** Node n gets the nth of these. By default, one by DHCP. */
      addresses?: string;
    }>;
    /** Devices of the hypervisor to pass through, such as GPUs, by a node's name or number. */
    pciDevices?: Record<string, Array<string>>;
    /** Node n goes on the nth of these, wrapping round. All by default. */
    hypervisors?: Array<string>;
    /** OpenStack: the flavor, in place of `cpus` and `memory`. */
    flavor?: string;
    /** OpenStack: node n goes in the nth of these, wrapping round. */
    zones?: Array<string>;
    /** OpenStack: `soft` by default. `hard` never puts two on one host. */
    antiAffinity?: "soft" | "hard" | "none";
    /** OpenStack: the type of its volumes. */
    volumeType?: string;
  }>;
}

export interface KubernetesSettings<Late = never> {
  /** The full Kubernetes version, 1.31 or later. Raise it to upgrade, by several minors too. */
  version: string;
  /** The pod network. `none` leaves it to you. */
  cni?: "flannel" | "calico" | "cilium" | "none";
  /** For `cni: calico`. */
  calico?: {
    /** Its release. By default, the recorded one. */
    version?: string;
    /** Its calico.yaml, as a path or URL. By default, that of the release. */
    manifest?: string;
  };
  /** For `cni: cilium`. */
  cilium?: {
    /** Its release. By default, the recorded one. */
    version?: string;
    /** Its Helm chart, as a path or URL. By default, that of the release. */
    chart?: string;
    /** Merged into the chart's values. */
    values?: Record<string, unknown>;
  };
  /** Addresses for pods. For a dual stack, `IPV4,IPV6`, with the primary family first. */
  podCidr?: string;
  /** Addresses for Services, in the families of `podCidr`. */
  serviceCidr?: string;
  /** The size of each node's share of `podCidr` in IPv4. */
  nodeCidrPrefix?: number;
  /** The same in IPv6. 64 by default. */
  nodeCidrPrefixV6?: number;
  /** The cluster's DNS domain. */
  dnsDomain?: string;
  /** How nodes reach the API. On `hosts`, by default through `localProxy`. */
  endpoint?: {
    /** A free address on the control planes' network. keepalived holds it. */
    virtualIp?: string;
    /** The VRRP id. By default, the last byte of `virtualIp`. */
    routerId?: number;
    /** Your own load balancer or DNS name, in place of `virtualIp`. */
    host?: string;
    /** The port of `host`. 6443 by default. */
    port?: number;
    /** A proxy on each node, which needs no free address. `host` is then only for clients outside. */
    localProxy?: {
      /** Its port on each node's loopback address. */
      port?: number;
    };
  };
  /** Workers that may be out at once, or a percentage of them such as `10%`. Control planes go singly. */
  maxUnavailable?: number | string;
  /** The order in which workers are upgraded, changed and patched. */
  roll?: {
    /** A node label, such as `topology.kubernetes.io/zone`. Workers with different values are never out together. */
    byLabel?: string;
    /** Workers that go before the others. */
    canaries?: Array<string>;
    /** How long the canaries must stay healthy before the roll goes on. 60 by default. */
    pauseSeconds?: number;
  };
  /** Lets one of fewer than three control planes restart, although the API stops meanwhile. */
  allowApiDowntime?: boolean;
  /** How long to wait for nodes, DNS and the pod network. */
  timeoutSeconds?: number;
  /** How a node is emptied before it leaves or restarts. */
  drain?: {
    /** How long a drain may wait for its pods to leave. */
    timeoutSeconds?: number;
    /** How long Longhorn may take to move or rebuild replicas. 3600 by default. */
    storageTimeoutSeconds?: number;
    /** Evict pods with emptyDir volumes, whose data is then lost. */
    deleteEmptyDirData?: boolean;
    /** Namespaces whose pods may lose their emptyDir data. */
    disposableNamespaces?: Array<string>;
    /** A pod with any of these labels may lose its emptyDir data. */
    disposableLabels?: Record<string, string>;
    /** Evict pods that no controller will make again. */
    deleteUnmanagedPods?: boolean;
    /** Lets a node be removed or rebuilt although persistent volumes are stored on it. */
    discardLocalVolumes?: boolean;
  };
  /** How long the API and etcd may be away before a run stops. 120 by default; raise it on slow machines. */
  apiTimeoutSeconds?: number;
  /** Networks that a host's own firewall lets reach the API, besides the nodes. By default, the address that SSH first came from. */
  apiFrom?: Array<string>;
  /** The checks before an upgrade that you knowingly leave out. */
  skipUpgradeChecks?: Array<"apis" | "flags" | "etcd" | "containerd">;
  /** Takes over a running kubeadm cluster on these hosts, with no restart. */
  adopt?: boolean;
  /** Lets `pulumi destroy` reset the nodes of an adopted cluster. */
  resetOnDestroy?: boolean;
  /** Moves an etcd that runs as a service on the control planes into static pods, so that it can grow. */
  moveEtcdToPods?: boolean;
  /** Scheduled backups of etcd and the PKI. A new cluster has them, and `{}` gives them to an older one. */
  backup?: {
    /** When, as a systemd calendar event, or `never`. */
    schedule?: string;
    /** How many scheduled backups each control plane keeps. */
    keep?: number;
    /** Where, on each control plane. Shared storage needs `passphrase`. */
    folder?: string;
    /** Encrypts each backup. Keep a copy outside the stack. */
    passphrase?: string | Late;
    /** S3-compatible storage that gets each scheduled backup too. */
    s3?: {
      /** The service, with the bucket as its path: `https://s3.example.com/BUCKET`. */
      url: string;
      /** The region that requests are signed for. */
      region?: string;
      /** A folder in the bucket. The cluster's name by default. */
      prefix?: string;
      /** The key's id. */
      accessKeyId: string | Late;
      /** Its secret. */
      secretAccessKey: string | Late;
    };
  };
  /** `up` renews certificates that expire within this many days. */
  renewBeforeDays?: number;
  /** Encrypts Secrets in etcd, as a new cluster does by default. It cannot be turned off again. */
  encryptSecrets?: boolean;
  /** Replaces keys. */
  rotation?: {
    /** Raise it to give the Secrets a new key. */
    encryptionKey?: number;
    /** Raise it to replace the CAs, and with them every certificate and kubeconfig. */
    certificateAuthorities?: number;
  };
  /** Writes /var/log/kubernetes/audit.log on each control plane. */
  auditLog?: {
    /** An audit Policy, without apiVersion and kind. By default, the metadata of every change. */
    policy?: Record<string, unknown>;
    /** How long old logs are kept. */
    maxAgeDays?: number;
  };
  /** Lets people log in with tokens of an OpenID Connect provider. */
  oidc?: {
    /** As the tokens' `iss` has it. */
    issuerUrl: string;
    /** As the tokens' `aud` has it. */
    clientId: string;
    /** The claim with the user's name. */
    usernameClaim?: string;
    /** The claim with the user's groups. */
    groupsClaim?: string;
    /** Goes before those names, so that none can pass for one of Kubernetes' own. */
    prefix?: string;
    /** The issuer's private CA, as PEM text. */
    caCertificate?: string;
  };
  /** What the API server checks before it takes an object. */
  admission?: {
    /** Defaults for Pod Security. `{}` takes kubestead's. */
    podSecurity?: {
      /** Pods below this level are refused, unless their namespace has its own label. */
      enforce?: "privileged" | "baseline" | "restricted";
      /** Pods below this level get a warning, and an entry in the audit log. */
      warn?: "privileged" | "baseline" | "restricted";
      /** Besides those of the system and of kubestead's add-ons. */
      exemptNamespaces?: Array<string>;
    };
    /** Plugins to turn on, besides NodeRestriction. */
    enable?: Array<string>;
    /** Plugins to turn off. */
    disable?: Array<string>;
    /** The configuration of other plugins, by their names. */
    configuration?: Record<string, unknown>;
  };
  /** Defaults that follow the CIS benchmark. Your own settings go on top. */
  hardening?: "cis";
  /** What to do about a host with swap on. */
  swap?: "refuse" | "disable" | "keep";
  /** The release of the standard CNI plugins. By default, the recorded one. */
  cniPluginsVersion?: string;
  /** The container runtime. */
  containerd?: {
    /** An upstream release, or `distribution` for the hosts' own package. By default, the recorded one. */
    version?: string;
    /** The same for runc. By default, it follows containerd. */
    runcVersion?: string;
    /** Merged into config.toml. The table names of containerd 1.x work with 2.x too. */
    config?: Record<string, unknown>;
  };
  /** Any kubeadm setting. */
  kubeadm?: {
    /** Merged into kubeadm's v1beta4 ClusterConfiguration. */
    cluster?: Record<string, unknown>;
    /** Merged into the InitConfiguration. */
    init?: Record<string, unknown>;
    /** Merged into the JoinConfiguration of nodes that join from now on. */
    join?: Record<string, unknown>;
    /** kubeadm patches, by file name. */
    patches?: Record<string, unknown>;
  };
  /** Merged into the KubeProxyConfiguration. */
  kubeProxy?: Record<string, unknown>;
  /** Merged into the KubeletConfiguration. */
  kubelet?: Record<string, unknown>;
  /** The kubelet's flags, for what its configuration cannot say. */
  kubeletFlags?: Record<string, string>;
  /** Kernel settings. Changed in place. */
  sysctls?: Record<string, string>;
  /** Loaded now and at each boot. */
  kernelModules?: Array<string>;
  /** The system's packages to install. One that is taken out stays installed. */
  packages?: Array<string>;
  /** Files to keep on the host. One that is taken out is removed, or put back as it was. */
  files?: Array<{
    /** Where it goes. */
    path: string;
    /** Its text. It is encrypted in the state. */
    content: string;
    /** Its mode, in quotes. */
    mode?: string;
    /** As USER or USER:GROUP. */
    owner?: string;
  }>;
  /** Settings for the nodes of one pool, on top of the cluster's. */
  pools?: Record<string, {
    /** Merged into the KubeletConfiguration. */
    kubelet?: Record<string, unknown>;
    /** The kubelet's flags, for what its configuration cannot say. */
    kubeletFlags?: Record<string, string>;
    /** Kernel settings. Changed in place. */
    sysctls?: Record<string, string>;
    /** Loaded now and at each boot. */
    kernelModules?: Array<string>;
    /** The system's packages to install. One that is taken out stays installed. */
    packages?: Array<string>;
    /** Files to keep on the host. One that is taken out is removed, or put back as it was. */
    files?: Array<{
      /** Where it goes. */
      path: string;
      /** Its text. It is encrypted in the state. */
      content: string;
      /** Its mode, in quotes. */
      mode?: string;
      /** As USER or USER:GROUP. */
      owner?: string;
    }>;
    /** The container runtime. */
    containerd?: {
      /** Merged into config.toml. The table names of containerd 1.x work with 2.x too. */
      config?: Record<string, unknown>;
    };
  }>;
  /** Settings for one node, on top of its pool's. */
  nodes?: Record<string, {
    /** Merged into the KubeletConfiguration. */
    kubelet?: Record<string, unknown>;
    /** The kubelet's flags, for what its configuration cannot say. */
    kubeletFlags?: Record<string, string>;
    /** Kernel settings. Changed in place. */
    sysctls?: Record<string, string>;
    /** Loaded now and at each boot. */
    kernelModules?: Array<string>;
    /** The system's packages to install. One that is taken out stays installed. */
    packages?: Array<string>;
    /** Files to keep on the host. One that is taken out is removed, or put back as it was. */
    files?: Array<{
      /** Where it goes. */
      path: string;
      /** Its text. It is encrypted in the state. */
      content: string;
      /** Its mode, in quotes. */
      mode?: string;
      /** As USER or USER:GROUP. */
      owner?: string;
    }>;
    /** The container runtime. */
    containerd?: {
      /** Merged into config.toml. The table names of containerd 1.x work with 2.x too. */
      config?: Record<string, unknown>;
    };
  }>;
}

export interface K3sSettings {
  /** The release. Raise it to upgrade. */
  version: string;
  /** Your own name or address for the API. By default, `virtualIp` or the first server's. */
  endpoint?: string;
  /** A free address on the servers' network for the API. keepalived holds it. VMs get one by default. */
  virtualIp?: string;
  /** The VRRP id. By default, the last byte of `virtualIp`. */
  routerId?: number;
  /** k3s's config.yaml settings for servers. */
  server?: Record<string, unknown>;
  /** The same, for agents. */
  agent?: Record<string, unknown>;
  /** Further settings for the nodes of a pool, by its name. */
  pools?: Record<string, Record<string, unknown>>;
  /** Further settings for one node, by its name. They win. */
  nodes?: Record<string, Record<string, unknown>>;
  /** Holds `VERSION/k3s` and its checksums. */
  releases?: string;
  /** k3s's install script. */
  installer?: string;
  /** Fetches k3s's air-gap image archive from `releases` too. */
  preloadImages?: boolean;
  /** Networks that a host's own firewall lets reach the API, besides the nodes. By default, the address that SSH first came from. */
  apiFrom?: Array<string>;
  /** The checks before an upgrade that you knowingly leave out. */
  skipUpgradeChecks?: Array<"apis" | "flags" | "etcd" | "containerd">;
  /** Workers that may be out at once, or a percentage of them such as `10%`. Control planes go singly. */
  maxUnavailable?: number | string;
  /** The order in which workers are upgraded, changed and patched. */
  roll?: {
    /** A node label, such as `topology.kubernetes.io/zone`. Workers with different values are never out together. */
    byLabel?: string;
    /** Workers that go before the others. */
    canaries?: Array<string>;
    /** How long the canaries must stay healthy before the roll goes on. 60 by default. */
    pauseSeconds?: number;
  };
  /** Lets one of fewer than three control planes restart, although the API stops meanwhile. */
  allowApiDowntime?: boolean;
  /** How long to wait for nodes, DNS and the pod network. */
  timeoutSeconds?: number;
  /** How a node is emptied before it leaves or restarts. */
  drain?: {
    /** How long a drain may wait for its pods to leave. */
    timeoutSeconds?: number;
    /** How long Longhorn may take to move or rebuild replicas. 3600 by default. */
    storageTimeoutSeconds?: number;
    /** Evict pods with emptyDir volumes, whose data is then lost. */
    deleteEmptyDirData?: boolean;
    /** Namespaces whose pods may lose their emptyDir data. */
    disposableNamespaces?: Array<string>;
    /** A pod with any of these labels may lose its emptyDir data. */
    disposableLabels?: Record<string, string>;
    /** Evict pods that no controller will make again. */
    deleteUnmanagedPods?: boolean;
    /** Lets a node be removed or rebuilt although persistent volumes are stored on it. */
    discardLocalVolumes?: boolean;
  };
}

export interface MicroK8sSettings {
  /** The snap's channel. Raise it to upgrade. */
  channel: string;
  /** Networks that a host's own firewall lets reach the API, besides the nodes. By default, the address that SSH first came from. */
  apiFrom?: Array<string>;
  /** The checks before an upgrade that you knowingly leave out. */
  skipUpgradeChecks?: Array<"apis" | "flags" | "etcd" | "containerd">;
  /** Workers that may be out at once, or a percentage of them such as `10%`. Control planes go singly. */
  maxUnavailable?: number | string;
  /** The order in which workers are upgraded, changed and patched. */
  roll?: {
    /** A node label, such as `topology.kubernetes.io/zone`. Workers with different values are never out together. */
    byLabel?: string;
    /** Workers that go before the others. */
    canaries?: Array<string>;
    /** How long the canaries must stay healthy before the roll goes on. 60 by default. */
    pauseSeconds?: number;
  };
  /** Lets one of fewer than three control planes restart, although the API stops meanwhile. */
  allowApiDowntime?: boolean;
  /** How long to wait for nodes, DNS and the pod network. */
  timeoutSeconds?: number;
  /** How a node is emptied before it leaves or restarts. */
  drain?: {
    /** How long a drain may wait for its pods to leave. */
    timeoutSeconds?: number;
    /** How long Longhorn may take to move or rebuild replicas. 3600 by default. */
    storageTimeoutSeconds?: number;
    /** Evict pods with emptyDir volumes, whose data is then lost. */
    deleteEmptyDirData?: boolean;
    /** Namespaces whose pods may lose their emptyDir data. */
    disposableNamespaces?: Array<string>;
    /** A pod with any of these labels may lose its emptyDir data. */
    disposableLabels?: Record<string, string>;
    /** Evict pods that no controller will make again. */
    deleteUnmanagedPods?: boolean;
    /** Lets a node be removed or rebuilt although persistent volumes are stored on it. */
    discardLocalVolumes?: boolean;
  };
}

export interface ExistingSettings<Late = never> {
  /** A kubeconfig file. `~/` is your home folder. */
  kubeconfigFile?: string;
  /** A kubeconfig, as text. */
  kubeconfig?: string | Late;
  /** The context to use. By default, the current one. */
  context?: string;
  /** Workers that may be out at once, or a percentage of them such as `10%`. Control planes go singly. */
  maxUnavailable?: number | string;
  /** The order in which workers are upgraded, changed and patched. */
  roll?: {
    /** A node label, such as `topology.kubernetes.io/zone`. Workers with different values are never out together. */
    byLabel?: string;
    /** Workers that go before the others. */
    canaries?: Array<string>;
    /** How long the canaries must stay healthy before the roll goes on. 60 by default. */
    pauseSeconds?: number;
  };
  /** Lets one of fewer than three control planes restart, although the API stops meanwhile. */
  allowApiDowntime?: boolean;
  /** How long to wait for nodes, DNS and the pod network. */
  timeoutSeconds?: number;
  /** How a node is emptied before it leaves or restarts. */
  drain?: {
    /** How long a drain may wait for its pods to leave. */
    timeoutSeconds?: number;
    /** How long Longhorn may take to move or rebuild replicas. 3600 by default. */
    storageTimeoutSeconds?: number;
    /** Evict pods with emptyDir volumes, whose data is then lost. */
    deleteEmptyDirData?: boolean;
    /** Namespaces whose pods may lose their emptyDir data. */
    disposableNamespaces?: Array<string>;
    /** A pod with any of these labels may lose its emptyDir data. */
    disposableLabels?: Record<string, string>;
    /** Evict pods that no controller will make again. */
    deleteUnmanagedPods?: boolean;
    /** Lets a node be removed or rebuilt although persistent volumes are stored on it. */
    discardLocalVolumes?: boolean;
  };
}

export interface PatchingSettings {
  /** Any text. Change it to patch the cluster. */
  revision: string;
  /** Takes only security fixes. */
  securityOnly?: boolean;
  /** Packages to keep as they are, besides Kubernetes' own and those that apt or dnf holds. */
  hold?: Array<string>;
  /** When a node is rebooted. */
  reboot?: "if-needed" | "always" | "never";
  /** No node is started outside it. */
  window?: {
    /** The days on which it opens. Every day by default. */
    days?: Array<"mon" | "tue" | "wed" | "thu" | "fri" | "sat" | "sun">;
    /** When it opens. */
    start: string;
    /** When it closes. A time before `start` is on the next day. */
    end: string;
    /** The zone of those times. */
    timeZone: string;
  };
  /** Drains only the pods that match this label selector. */
  podSelector?: string;
  /** Longhorn: `if-needed` copies data only when a node has a volume's last healthy replica. */
  evictReplicas?: "if-needed" | "always";
  /** Shell commands to run on a node, as root, before it is drained. */
  beforeDrain?: Array<string>;
  /** The same, after it has rebooted and before it is uncordoned. */
  afterReboot?: Array<string>;
}

export interface SourceSettings<Late = never> {
  /** Holds `vVERSION/bin/linux/ARCH/kubeadm` and its kin. */
  kubernetes?: string;
  /** Holds the CNI plugins' releases. */
  cniPlugins?: string;
  /** Holds containerd's releases. */
  containerd?: string;
  /** Holds runc's releases. */
  runc?: string;
  /** Holds the releases of cri-tools. */
  crictl?: string;
  /** For `bundle create`: holds Node's releases. By default, https://nodejs.org/dist. */
  node?: string;
  /** For `bundle create`: holds Pulumi's releases. By default, https://github.com/pulumi/pulumi/releases/download. */
  pulumi?: string;
  /** For `bundle create`: holds `pulumi-NAME/releases/download` for each of Pulumi's plugins. By default, https://github.com/pulumi. */
  plugins?: string;
  /** For `bundle create`: holds Helm's releases. By default, https://get.helm.sh. */
  helm?: string;
  /** A mirror for each image registry, by host name. The URL may have credentials and a path prefix. */
  registries?: Record<string, string | Late>;
  /** Repositories to install from, in place of the host's own. */
  apt?: Array<{
    /** The repository. `{codename}` stands for the host's release, here and in `suite`. */
    url: string;
    /** The suite, or `./` for a flat repository. */
    suite?: string;
    /** Ignored for a flat repository. */
    components?: Array<string>;
    /** Its signing key, unless the hosts trust it already. */
    key?: string;
    /** Use it although it is not signed. */
    trusted?: boolean;
  }>;
  /** The same, for hosts of the RHEL family. */
  rpm?: Array<{
    /** The folder that holds `repodata`. dnf fills in `$releasever` and `$basearch`. */
    url: string;
    /** Its signing key, unless the hosts trust it already. */
    key?: string;
    /** Use it although it is not signed. */
    trusted?: boolean;
  }>;
  /** An HTTP proxy for packages, downloads and image pulls. */
  proxy?: {
    /** The proxy, with credentials if it needs them. */
    url: string | Late;
    /** Hosts, domains and networks to reach directly. */
    noProxy?: Array<string>;
  };
  /** NTP servers for the nodes' timesyncd or chrony. */
  ntp?: Array<string>;
  /** DNS servers for the nodes, in place of their own. */
  dns?: Array<string>;
  /** A private CA that the hosts should trust, as PEM text. */
  caCertificate?: string;
  /** SHA-256 digests by download, such as `kubelet-amd64`, or `published` for the one beside the file. By default, the one that kubestead knows, or else that one. */
  checksums?: Record<string, string>;
}

export interface OfflineSettings {
  /** The file that `kubestead bundle create` writes, and `pulumi up` reads. */
  bundle: string;
  /** For a delta that was made with `--base`: the bundles that it builds on. */
  bases?: Array<string>;
  /** The bundle must be signed with this key. */
  publicKey?: string;
  /** Every release and architecture that the hosts have. */
  platforms: Array<{
    /** The release. */
    os: "debian-12" | "debian-13" | "ubuntu-22.04" | "ubuntu-24.04" | "ubuntu-26.04" | "rhel-9" | "rhel-10" | "rocky-9" | "rocky-10" | "almalinux-9" | "almalinux-10";
    /** The architecture. */
    arch?: "amd64" | "arm64";
    /** Where `bundle create` gets its packages. `sources.apt` by default. */
    apt?: Array<{
      /** The repository. `{codename}` stands for the host's release, here and in `suite`. */
      url: string;
      /** The suite, or `./` for a flat repository. */
      suite?: string;
      /** Ignored for a flat repository. */
      components?: Array<string>;
      /** Its signing key, unless the hosts trust it already. */
      key?: string;
      /** Use it although it is not signed. */
      trusted?: boolean;
    }>;
    /** The same for the RHEL family. `sources.rpm` by default. */
    rpm?: Array<{
      /** The folder that holds `repodata`. dnf fills in `$releasever` and `$basearch`. */
      url: string;
      /** Its signing key, unless the hosts trust it already. */
      key?: string;
      /** Use it although it is not signed. */
      trusted?: boolean;
    }>;
  }>;
  /** The host or VM that serves the bundle: a node, or one with the role `none`. */
  mirror?: string;
  /** The mirror's HTTPS port. */
  port?: number;
  /** What the mirror runs. For the rest, nodes use `sources`. */
  serve?: Array<"registry" | "apt" | "files" | "ntp" | "dns">;
  /** The site's own registry, to seed and pull from in place of the mirror's. */
  registry?: {
    /** The registry, with a path prefix and credentials if it needs them. */
    url: string;
    /** Its private CA, as PEM text. */
    caCertificate?: string;
  };
  /** Your own images: by name, or as an archive or OCI folder, such as `./app.tar`. */
  images?: Array<string>;
  /** More packages for the mirror to offer. */
  packages?: Array<string>;
  /** Kubernetes manifests, by path or URL. Their images are bundled too. */
  manifests?: Array<string>;
  /** Packaged Helm charts, by path or URL. Their images are bundled too. */
  charts?: Array<string>;
  /** What the site gets elsewhere: images that a manifest or chart names, and names in `addons.charts`. */
  exclude?: Array<string>;
  /** Put the VMs' images in the bundle, and take them from there. */
  vmImage?: boolean;
}
