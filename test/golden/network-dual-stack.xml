<network>
  <name>dual</name>
  <uuid>00000000-0000-8000-8000-000000000000</uuid>
  <forward mode="nat">
    <nat ipv6="yes"/>
  </forward>
  <bridge stp="off"/>
  <mtu size="1400"/>
  <dns>
    <host ip="10.10.10.21">
      <hostname>one</hostname>
    </host>
    <host ip="fd10::15">
      <hostname>one</hostname>
    </host>
  </dns>
  <ip address="10.10.10.1" prefix="24">
    <dhcp>
      <host mac="52:00:00:00:00:01" name="one" ip="10.10.10.21"/>
    </dhcp>
  </ip>
  <ip family="ipv6" address="fd10::1" prefix="64"/>
</network>
