# Values that work well. A rule applies when each group in `when` has one of the named options,
# later rules win, and the command line wins over all.
name: tuned
rules:
  - when: {env: grid10x2}
    set: {encoder.steps: 400}
  - when: {encoder: [scae4, scae8]}
    set: {data.every_goal: true}
