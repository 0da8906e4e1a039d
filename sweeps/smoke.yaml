# Checks an install in under a minute.
defaults:
  - train_agent
  - _self_
  - override hydra/launcher: joblib

budget:
  episodes: 100

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      encoder: cae,fourier
      agent: sarsa,linear_q
      seed: 0,1
