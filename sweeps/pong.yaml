# Brkic's section 5.3, with controls.
defaults:
  - train_agent
  - _self_
  - override hydra/launcher: joblib

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      env: pong
      encoder: sfa,pixels,state,pca,random
      agent: dqn
      seed: range(3)
