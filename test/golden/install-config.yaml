apiVersion: v1
baseDomain: example.com
metadata:
  name: ocp
controlPlane:
  name: master
  replicas: 3
  platform:
    openstack:
      type: xl
      serverGroupPolicy: anti-affinity
compute:
  - name: worker
    replicas: 3
    platform:
      openstack:
        type: l
        serverGroupPolicy: soft-anti-affinity
        rootVolume:
          size: 100
          types:
            - __DEFAULT__
networking:
  networkType: OVNKubernetes
  machineNetwork:
    - cidr: 10.0.0.0/16
  clusterNetwork:
    - cidr: 10.128.0.0/14
      hostPrefix: 23
  serviceNetwork:
    - 172.30.0.0/16
platform:
  openstack:
    cloud: site
    externalNetwork: public
    machinesSubnet: subnet
    apiVIPs:
      - 10.0.0.5
    ingressVIPs:
      - 10.0.0.7
    apiFloatingIP: 203.0.113.5
    ingressFloatingIP: 203.0.113.7
additionalTrustBundle: |
  -----BEGIN CERTIFICATE-----
  AAAA
  -----END CERTIFICATE-----
additionalTrustBundlePolicy: Always
imageDigestSources:
  - source: registry.example/release
    mirrors:
      - mirror.example:5000/release
pullSecret: '{"auths":{"registry.example":{"auth":"c2VjcmV0"}}}'
