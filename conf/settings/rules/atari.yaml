atari:
  - when: {env: atari}
    set:
      data.frames: 50000
      encoder.outputs: 64 # more slow features probe a little better, but agents learn more slowly on them
      default_budget.episodes: null
      default_budget.steps: 800000
      eval.epsilon: 0.001
      refit.every: 100000
      refit.frames: 50000
  - when: {env: atari, encoder: [keypoints, state]}
    set: {data.frames: 10000}
  - when: {env: atari, agent: [dqn, sarsa, linear_q]}
    set: {features.stack: 2, features.difference: 3.0}
  - when: {env: atari, agent: deep}
    set: {agent.clip_rewards: true, agent.bfloat16: true}
  - when: {env: atari, agent: dqn_cnn}
    set: {features.stack: 4, agent.steps_per_update: 4, agent.target_every: 250, agent.n_step: 3}
  # Prioritised replay, and averaged weights with less exploration, each raised Pong's training return from
  # +4 to +19 on one tuning seed. On two others the gains were within the noise.
  - when: {env: atari, agent: dqn, settings: tuned}
    set:
      agent.priority: 0.6
      agent.average_over: 500
      agent.epsilon_final: 0.003
      agent.epsilon_steps: 30000
  # With 62,500 frames of random play, this is just under a million steps.
  - when: {env: pong, agent: dqn, settings: tuned}
    set: {default_budget.steps: 935000, agent.lr_final: 0.02}
  - when: {env: pong_sticky, agent: dqn, settings: tuned}
    set: {agent.steps_per_update: 8, agent.widen_gaps: 0.5, agent.replay_size: 400000}
  - when: {env: atari, code: [positions, factors], agent: dqn, settings: tuned}
    set: {features.relative: true, features.stack: 3, features.difference: 10.0}
