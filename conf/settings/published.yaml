# The documents' values, as written. Where they are silent, the tuned values stay.
name: published
rule_files: [general, boards, small_games, labyrinths, atari, gym, control, recurrent, sets, barth_maron, brkic]
rules: {}
