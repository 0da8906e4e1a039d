defaults:
  - pong
  - _self_

sticky: 0.25
