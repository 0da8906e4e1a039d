sets:
  # Each thing is followed over three frames, which gives its velocity and the one before.
  - when: {code: set, agent: [dqn, dqn_cnn, drqn]}
    set: {features.stack: 3, features.difference: null}
