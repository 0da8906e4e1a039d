defaults:
  - sarsa
  - _self_

bootstrap: max
