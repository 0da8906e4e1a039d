# Pong in 100,000 env steps, the frames of the encoder and its probes included.
# For another game, add env=atari env.game=NAME.
defaults:
  - train_agent
  - _self_
  - override /env: pong
  - override /encoder: keypoints
  - override /agent: dqn
  - override hydra/launcher: joblib

budget:
  steps: ${steps_after_frames:99992} # the last step of 8 parallel envs may pass it
# In one or two tuning runs each, an n-step schedule did worse, and these gave no clear gain: distributional
# values, advantage learning, a next-feature loss, weight decay, sine layers, past actions and network resets.
agent:
  games: 8
  steps_per_update: 2 # on this budget, frequent updates learn more
  lr_final: 0.1
  epsilon_steps: 10000
settings:
  rules:
    pong100k:
      - {when: {}, set: {data.frames: 12000}}
      - {when: {encoder: [keypoints, state]}, set: {data.frames: 2000}}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: range(5)
