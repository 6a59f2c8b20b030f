name: killed
runtime:
  name: nodejs
  options: { typescript: false }
