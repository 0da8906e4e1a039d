defaults:
  - conv
  - _self_
  - override /objective@_global_.objective: displacement

features: 32
