<network>
  <name>lan</name>
  <uuid>2faf57b6-94cf-8e39-8f53-4768de195919</uuid>
  <forward mode="route"/>
  <bridge stp="off"/>
  <mtu size="9000"/>
  <domain name="lan" localOnly="yes"/>
  <dns/>
  <ip address="10.1.0.1" prefix="16">
    <dhcp>
      <range start="10.1.1.0" end="10.1.1.99"/>
    </dhcp>
  </ip>
</network>
