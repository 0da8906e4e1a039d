_target_: expected_sarsa.ExpectedSarsa
lr: 0.1
gamma: 0.9
epsilon: 0.2
