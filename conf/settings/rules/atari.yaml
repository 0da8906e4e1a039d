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
