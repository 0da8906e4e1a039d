# Values that work well. A rule applies when each group in its `when` has one of the named options.
# Later rules win, and the command line wins over all.
name: tuned
rule_files: [general, boards, atari, gym] # in rules/; composing them would double the time of each job's config
rules: {} # a sweep's own lists of rules, by any name
