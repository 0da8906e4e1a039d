defaults:
  - ae
  - _self_

widths: [64, 16, 2]
pretrain: true
