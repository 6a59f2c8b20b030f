name: addons-components
runtime: nodejs
