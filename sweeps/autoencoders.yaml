# Barth-Maron's figures 4 and 5.
defaults:
  - train_agent
  - _self_
  - override hydra/launcher: joblib

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      encoder: fourier,ae10,ae20,sae,cae,scae_agent,scae4,scae8
      seed: range(10)
