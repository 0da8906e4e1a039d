_target_: srl.envs.atari.Atari
traits: {family: atari}
game: breakout
frame_skip: 4
max_noops: 30
sticky: 0.0
max_steps: 27000
grey: true
size: 80 # null keeps every pixel
pooling: max # of the last two screens; or rarer, which mixes no colours
last_action: false # whether the agent is told it
