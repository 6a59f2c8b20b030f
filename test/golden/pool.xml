<pool type="dir">
  <name>staging</name>
  <uuid>2faf57b6-94cf-8e39-8f53-4768de195919</uuid>
  <target>
    <path>/var/lib/libvirt/images/staging</path>
  </target>
</pool>
