_target_: gpu.puck.Puck
max_steps: 30
