# A LeRobot dataset. docs/datasets.md explains each key.
_target_: srl.data.datasets.source.LeRobot
path: null
camera: null
state: null
actions: null
episodes: null
every: 1
size: null
grey: false
test_fraction: 0.2
