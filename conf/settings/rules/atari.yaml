atari:
  - when: {env: [pong, pong_sticky, atari]}
    set:
      data.frames: 50000
      encoder.outputs: 160
      default_budget.episodes: null
      default_budget.steps: 800000
  - when: {env: [pong, pong_sticky, atari], agent: [dqn, sarsa, linear_q]}
    set: {features.stack: 2, features.difference: 3.0}
  - when: {env: [pong, pong_sticky, atari], agent: [dqn, dqn_cnn]}
    set: {agent.clip_rewards: true, agent.bfloat16: true}
  - when: {env: [pong, pong_sticky, atari], agent: dqn_cnn}
    set: {features.stack: 4, agent.steps_per_update: 4, agent.target_every: 250, agent.n_step: 3}
  # More slow features probe better, but the DQN learns faster from the slowest 64.
  - when: {env: [pong, pong_sticky, atari], agent: dqn}
    set: {encoder.outputs: 64}
  - when: {env: [pong, pong_sticky, atari], agent: dqn, settings: tuned}
    set:
      agent.priority: 0.6
      agent.average_over: 500
      agent.epsilon_final: 0.003
      agent.epsilon_steps: 30000
  # With its 62,500 frames of random play, this is just under a million steps.
  - when: {env: [pong, pong_sticky], agent: dqn, settings: tuned}
    set: {default_budget.steps: 935000, agent.lr_final: 0.02}
  - when: {env: pong_sticky, agent: dqn, settings: tuned}
    set:
      # Linear features probe worse, but are smoother, and this agent cannot learn games by heart.
      encoder.degree: 1
      encoder.clip: null
      encoder.clip_below_top: null
      encoder.pixel_noise: 1.0e-5
      encoder.upper_noise: 1.0e-2
      agent.steps_per_update: 8
      agent.widen_gaps: 0.5
      agent.replay_size: 400000
  - when: {env: [pong, pong_sticky, atari], encoder: [keypoints, state]}
    set: {data.frames: 10000}
  - when: {env: [pong, pong_sticky, atari], encoder: [keypoints, state], agent: dqn, settings: tuned}
    set: {features.relative: true, features.stack: 3, features.difference: 10.0}
