# The same network, fitted by a real mdp hinet.
defaults:
  - sfa
  - _self_

expanded_noise: 0.0
ample_frames: null
solver: mdp
