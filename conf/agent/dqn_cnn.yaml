defaults:
  - dqn
  - _self_
  - override /encoder@_global_.encoder: pixels

convolutions: true
