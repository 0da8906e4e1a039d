_target_: srl.envs.grids.Navigation
size: 80
actions: ${setting:5}
max_steps: 1000
