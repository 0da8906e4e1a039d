defaults:
  - scae
  - _self_

layers:
  - {maps: 2, kernel: [10, 8], stride: [10, 8]}
  - {maps: 2} # covers all that is left
pretrain: true
