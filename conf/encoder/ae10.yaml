defaults:
  - ae
  - _self_

widths: [10]
