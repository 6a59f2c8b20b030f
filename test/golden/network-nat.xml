<network>
  <name>staging</name>
  <uuid>2faf57b6-94cf-8e39-8f53-4768de195919</uuid>
  <forward mode="nat"/>
  <bridge stp="off"/>
  <mtu size="1400"/>
  <dns>
    <host ip="10.10.10.11">
      <hostname>staging-control-1</hostname>
    </host>
    <host ip="10.10.10.12">
      <hostname>staging-control-2</hostname>
    </host>
    <host ip="10.10.10.13">
      <hostname>staging-control-3</hostname>
    </host>
    <host ip="10.10.10.21">
      <hostname>staging-worker-1</hostname>
    </host>
    <host ip="10.10.10.22">
      <hostname>staging-worker-2</hostname>
    </host>
    <host ip="10.10.10.23">
      <hostname>staging-worker-3</hostname>
    </host>
    <host ip="10.10.10.24">
      <hostname>staging-worker-4</hostname>
    </host>
    <host ip="10.10.10.25">
      <hostname>staging-worker-5</hostname>
    </host>
    <host ip="10.10.10.26">
      <hostname>staging-worker-6</hostname>
    </host>
    <host ip="10.10.10.27">
      <hostname>staging-worker-7</hostname>
    </host>
  </dns>
  <ip address="10.10.10.1" prefix="24">
    <dhcp>
      <host mac="52:42:d7:b5:26:05" name="staging-control-1" ip="10.10.10.11"/>
      <host mac="52:68:6b:2c:8f:b6" name="staging-control-2" ip="10.10.10.12"/>
      <host mac="52:77:16:46:5c:cc" name="staging-control-3" ip="10.10.10.13"/>
      <host mac="52:b6:31:a1:c3:1a" name="staging-worker-1" ip="10.10.10.21"/>
      <host mac="52:45:10:4d:ab:44" name="staging-worker-2" ip="10.10.10.22"/>
      <host mac="52:35:7f:43:64:e7" name="staging-worker-3" ip="10.10.10.23"/>
      <host mac="52:4d:08:0f:f9:f2" name="staging-worker-4" ip="10.10.10.24"/>
      <host mac="52:54:d8:71:db:ae" name="staging-worker-5" ip="10.10.10.25"/>
      <host mac="52:7e:f6:df:8c:f1" name="staging-worker-6" ip="10.10.10.26"/>
      <host mac="52:de:8f:3b:7b:66" name="staging-worker-7" ip="10.10.10.27"/>
    </dhcp>
  </ip>
</network>
