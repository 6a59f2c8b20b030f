name: openshift-component
runtime: nodejs
