gym:
  - when: {env: gym}
    set:
      default_budget.episodes: null
      default_budget.steps: 100000
      data.frames: 5000
      figures.clip_steps: 200
  # Frames show no velocity.
  - when: {env: gym}
    set: {features.stack: 2, features.difference: 3.0}
  - when: {env: gym, agent: dqn_cnn}
    set: {features.difference: null}
  # These read the true state, which needs neither drawing nor a history.
  - when: {env: gym, encoder: [state, fourier, one_hot]}
    set: {env.frames: none, features.stack: 1, features.difference: null}
