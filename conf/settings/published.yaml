# The documents' values, as written. Where they are silent, the tuned values stay.
defaults:
  - tuned
  - rules/barth_maron
  - rules/brkic
  - _self_

name: published
