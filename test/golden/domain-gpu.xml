<domain type="kvm">
  <name>staging-worker-1</name>
  <uuid>2faf57b6-94cf-8e39-8f53-4768de195919</uuid>
  <metadata>
    <kubestead:vm xmlns:kubestead="urn:kubestead:vm:1" hardware="9518e60145bdd294"/>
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
      <source file="/pool/staging-worker-1.qcow2"/>
      <target dev="vda" bus="virtio"/>
    </disk>
    <disk type="file" device="disk">
      <driver name="qemu" type="raw"/>
      <source file="/pool/staging-worker-1.iso"/>
      <target dev="vdb" bus="virtio"/>
      <readonly/>
    </disk>
    <interface type="network">
      <mac address="52:b6:31:a1:c3:1a"/>
      <source network="staging"/>
      <model type="virtio"/>
      <mtu size="1400"/>
    </interface>
    <hostdev mode="subsystem" type="pci" managed="yes">
      <source>
        <address domain="0x0000" bus="0x3b" slot="0x00" function="0x0"/>
      </source>
    </hostdev>
    <hostdev mode="subsystem" type="pci" managed="yes">
      <source>
        <address domain="0x0000" bus="0x3b" slot="0x00" function="0x1"/>
      </source>
    </hostdev>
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
