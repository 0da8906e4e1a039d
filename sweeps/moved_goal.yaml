# Barth-Maron's last experiment: encoders learn with the goal in the far corner, and agents with it elsewhere.
defaults:
  - train_agent
  - _self_
  - override hydra/launcher: joblib

encoder_env:
  goal: null

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      env.goal: "[9,1],[9,0],[5,1]"
      encoder: fourier,ae10,ae20,sae,cae,scae_agent,scae4,scae8
      seed: range(10)
