name: workload
runtime: nodejs
