defaults:
  - common
  - _self_
  - settings: tuned
  - data: random_play
  - env: grid10x2
  - encoder: cae
  - probe: null
  - override hydra/job_logging: disabled
  - override hydra/hydra_logging: disabled
