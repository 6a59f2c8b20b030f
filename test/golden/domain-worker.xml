<domain type="kvm">
  <name>staging-worker-7</name>
  <uuid>2faf57b6-94cf-8e39-8f53-4768de195919</uuid>
  <metadata>
    <kubestead:vm xmlns:kubestead="urn:kubestead:vm:1" hardware="b5a1370638ca16dc"/>
  </metadata>
  <memory unit="KiB">5242880</memory>
  <vcpu>2</vcpu>
  <os>
    <type arch="x86_64" machine="q35">hvm</type>
    <boot dev="hd"/>
  </os>
  <features>
    <acpi/>
    <apic/>
  </features>
  <cpu mode="host-passthrough"/>
  <clock offset="utc"/>
  <devices>
    <disk type="file" device="disk">
      <driver name="qemu" type="qcow2" discard="unmap"/>
      <source file="/pool/staging-worker-7.qcow2"/>
      <target dev="vda" bus="virtio"/>
    </disk>
    <disk type="file" device="disk">
      <driver name="qemu" type="raw"/>
      <source file="/pool/staging-worker-7.iso"/>
      <target dev="vdb" bus="virtio"/>
      <readonly/>
    </disk>
    <interface type="network">
      <mac address="52:de:8f:3b:7b:66"/>
      <source network="staging"/>
      <model type="virtio"/>
      <mtu size="1400"/>
    </interface>
    <serial type="pty">
      <log file="/log/console.log" append="off"/>
    </serial>
    <channel type="unix">
      <target type="virtio" name="org.qemu.guest_agent.0"/>
    </channel>
    <video>
      <model type="vga"/>
    </video>
    <rng model="virtio">
      <backend model="random">/dev/urandom</backend>
    </rng>
  </devices>
</domain>
