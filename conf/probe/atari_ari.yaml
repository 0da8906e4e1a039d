# @package _global_
# AtariARI's frames and probes, in addition to the usual probes. docs/probes.md explains them.
defaults:
  - override /env: atari

env:
  game: pong
  size: [210, 160]
data:
  frames: 100000
  test_fraction: 0.333333 # 50,000 more frames, on which the probes are trained and tested
  first_action: 1 # the authors' random player never idles
probe:
  atari_ari:
    epochs: 100
    lr: 3.0e-4
