name: magnum-components
runtime: nodejs
