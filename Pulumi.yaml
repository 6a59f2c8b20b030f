name: kubestead
description: A self-managed Kubernetes cluster, from one stack file
runtime:
  name: nodejs
  options:
    typescript: false # program.js compiles index.ts whenever a source file has changed
main: program.js
