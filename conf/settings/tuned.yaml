# Values that work well. docs/configuration.md explains rules. So that a comparison varies one thing, no
# rule here ties the agent's keys to an encoder, or the encoder's and the data's to an agent.
name: tuned
# In rules/. Composing them would double the time of each job's config.
rule_files: [general, boards, small_games, labyrinths, atari, gym, control, recurrent, sets]
rules: {} # a sweep's own lists of rules, by any name
