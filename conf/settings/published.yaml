# The documents' values, as written. Where they are silent, the tuned values stay.
name: published
rule_files: [general, boards, atari, gym, barth_maron, brkic]
rules: {}
