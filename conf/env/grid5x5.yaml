_target_: srl.envs.grids.SignpostGrid
size: 5
max_steps: 100
