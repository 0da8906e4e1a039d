# Brkic's section 5.2: pixels, coordinates and slow features. Add agent=q_table for 5.2.1.
defaults:
  - train_agent
  - _self_
  - override hydra/launcher: joblib

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      env: nav10,nav20,nav40,nav80
      encoder: pixels,state,sfa
      agent: linear_q
      seed: range(20)
