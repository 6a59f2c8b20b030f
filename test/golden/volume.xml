<volume>
  <name>staging-worker-7.qcow2</name>
  <capacity>42949672960</capacity>
  <allocation>0</allocation>
  <target>
    <format type="qcow2"/>
    <compat>1.1</compat>
  </target>
  <backingStore>
    <path>/pool/staging-image-f8a0b93913.img</path>
    <format type="qcow2"/>
  </backingStore>
</volume>
