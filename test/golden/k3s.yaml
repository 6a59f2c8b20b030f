# Written by kubestead. Edits are overwritten.
disable:
  - traefik
tls-san+:
  - api.example
---
# Written by kubestead. Edits are overwritten.
mirrors:
  docker.io:
    endpoint:
      - https://mirror.example
    rewrite:
      ^(.*)$: hub/$1
configs:
  mirror.example:
    auth:
      username: me
      password: p@ss
