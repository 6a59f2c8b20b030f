name: mixed
runtime:
  name: nodejs
  options: {typescript: false}
main: index.js
