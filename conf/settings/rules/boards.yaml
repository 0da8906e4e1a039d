boards:
  - when: {env: grid10x2}
    set: {encoder.steps: 400}
  - when: {encoder: [scae4, scae8]}
    set: {data.every_goal: true}
  # A random walk covers little ground, so short episodes show the encoder more of the board.
  - when: {env: [nav10, nav20, nav40, nav80]}
    set:
      data.frames: 30000
      data.episode_steps: 10
      encoder.pixel_noise: 1.0e-7
      encoder.upper_noise: 1.0e-6
      encoder.expanded_noise: 1.0e-6
      encoder.clip: 2.0 # rare large features destabilise a linear learner
  - when: {env: nav80}
    set: {data.frames: 50000}
  - when: {env: nav80, encoder: [sfa, sfa_mdp, ica]}
    set: {encoder.layers: shallow}
