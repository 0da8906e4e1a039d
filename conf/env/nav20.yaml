_target_: srl.envs.grids.Navigation
size: 20
actions: ${setting:5}
max_steps: 1000
