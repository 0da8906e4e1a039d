"""Linear learners: SARSA(λ), Q(λ), and tabular Q-learning as Q over one-hot features."""
