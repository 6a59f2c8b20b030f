description: Rules for clusters, their machines and their networks
runtime:
  name: nodejs
  options:
    typescript: false
