# ST-DIM: contrasts consecutive frames. docs/encoders.md explains each option.
defaults:
  - override /data@_global_.data: random_play

_target_: srl.encoders.st_dim.StDim
features: 256
steps: 4000
batch_size: 64
lr: 1.0e-3
bfloat16: true
