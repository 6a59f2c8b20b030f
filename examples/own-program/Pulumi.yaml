name: own-program
description: The kubestead components in a program of your own
runtime: nodejs
