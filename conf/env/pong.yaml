defaults:
  - atari
  - _self_

_target_: srl.envs.atari.Pong
game: pong
