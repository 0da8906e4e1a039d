# Values that work well. A rule applies when each group in its `when` has one of the named options.
# Later rules win, and the command line wins over all.
defaults:
  - rules/general
  - rules/boards
  - rules/atari
  - rules/gym
  - _self_

name: tuned
