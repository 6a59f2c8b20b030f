# yaml-language-server: $schema=../../stack.schema.json
config:
  kubestead:cluster:
    name: ocp
    openshift:
      cloud: mycloud                    # in clouds.yaml
      baseDomain: example.com
      pullSecretFile: ./pull-secret.json
      network: { cidr: 10.0.0.0/16, mtu: 1400, dns: [192.0.2.53], external: public }
      controlPlane: { flavor: xlarge }
      workers: { count: 3, flavor: xlarge }
      keystone: {}
      # install: {}                     # once the DNS records are there
