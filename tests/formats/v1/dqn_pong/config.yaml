seed: 0
encoder:
  name: state
  seed: 0
  checkpoint: null
  _target_: srl.encoders.controls.TrueState
env:
  name: pong
  _target_: srl.envs.atari.Pong
  game: pong
  frame_skip: 4
  max_noops: 30
  sticky: 0.0
  max_steps: 60
  grey: true
  size: 80
data:
  name: random_play
  _target_: srl.data.sources.RandomPlay
  frames: 200
  every: 1
  episode_steps: null
  test_fraction: 0.2
encoder_env: {}
probe:
  model: ridge
figures:
  pdf_frames: 0
  clip_steps: 0
accelerator: auto
cache_dir: cache
wandb:
  mode: disabled
  project: srl
  entity: null
  group: null
agent:
  name: dqn
  _target_: srl.agents.dqn.agent.DQN
  width: 8
  depth: 2
  layer_norm: true
  convolutions: false
  bfloat16: true
  dueling: true
  double: true
  target_every: 3
  n_step: 5
  gamma: 0.99
  widen_gaps: 0.0
  clip_rewards: true
  huber: true
  lr: 0.0005
  lr_final: 0.1
  batch_size: 8
  steps_per_update: 16
  learning_starts: 20
  replay_size: 200
  games: 2
  epsilon_start: 1.0
  epsilon_final: 0.01
  epsilon_steps: 50000
features:
  scaling: standard
  stack: 2
  difference: 3.0
  current: true
  bias: false
budget:
  episodes: null
  steps: 200
eval:
  episodes: 2
checkpoint_seconds: 60
resume: null
settings: tuned
