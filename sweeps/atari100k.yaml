# Atari-100k: 26 games in 100,000 env steps each, pretraining included. docs/objects.md.
defaults:
  - train_agent
  - _self_
  - override env: atari
  - override encoder: objects
  - override agent: dqn
  - override hydra/launcher: joblib

env:
  grey: false
  size: null
  pooling: rarer
  last_action: true
data:
  frames: 1600
  longest_hold: 16
budget:
  steps: ${steps_after_frames:99996} # the last round of 4 games may pass it
agent:
  games: 4
  batch_size: 64
  steps_per_update: 4
  learning_starts: 1000
  replay_size: 100000
  lr: 1.0e-3
  lr_final: 0.1
  weight_decay: 0.1
  gamma: 0.97
  # Returns of 10 steps hide which action scored: they leave Boxing near 0.
  n_step: 4
  n_step_final: 2
  double: false
  factored_actions: true
  target_every: 100
  average_over: 100
  priority: 0.5
  episodic_life: true
  epsilon_steps: 15000
  epsilon_final: 0.01
  longest_hold: 100
eval:
  episodes: 10
  every: 0

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      env.game: "alien,amidar,assault,asterix,bank_heist,battle_zone,boxing,breakout,chopper_command,\
        crazy_climber,demon_attack,freeway,frostbite,gopher,hero,jamesbond,kangaroo,krull,kung_fu_master,\
        ms_pacman,pong,private_eye,qbert,road_runner,seaquest,up_n_down"
