defaults:
  - ae
  - _self_

widths: [20]
