# Independent components of the slow features.
defaults:
  - sfa
  - _self_

ica: true
