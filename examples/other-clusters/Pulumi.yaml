name: other-clusters
runtime: nodejs
