<domain type="qemu">
  <name>staging-worker-1</name>
  <uuid>2faf57b6-94cf-8e39-8f53-4768de195919</uuid>
  <metadata>
    <kubestead:vm xmlns:kubestead="urn:kubestead:vm:1" hardware="3638ecda10e0617f"/>
  </metadata>
  <memory unit="KiB">5242880</memory>
  <vcpu>2</vcpu>
  <os firmware="efi">
    <firmware>
      <feature enabled="no" name="secure-boot"/>
    </firmware>
    <type arch="aarch64" machine="virt">hvm</type>
    <boot dev="hd"/>
  </os>
  <features>
    <acpi/>
  </features>
  <cpu mode="custom">
    <model>cortex-a57</model>
  </cpu>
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
    <interface type="bridge">
      <mac address="52:08:0a:9e:d4:28"/>
      <source bridge="br0"/>
      <model type="virtio"/>
    </interface>
    <interface type="network">
      <mac address="52:03:89:66:de:9f"/>
      <source network="private"/>
      <model type="virtio"/>
      <mtu size="9000"/>
    </interface>
    <serial type="pty">
      <log file="/log/console.log" append="off"/>
    </serial>
    <channel type="unix">
      <target type="virtio" name="org.qemu.guest_agent.0"/>
    </channel>
    <rng model="virtio">
      <backend model="random">/dev/urandom</backend>
    </rng>
  </devices>
</domain>
