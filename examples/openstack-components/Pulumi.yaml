name: openstack-components
runtime: nodejs
