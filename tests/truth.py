"""Independent answers to compare with, and small pieces to build agents from."""

import numpy as np

from srl.features.scaling import Statistics
from srl.features.task import FeatureTask


def value_iteration(table, gamma):
    q = np.zeros(table.reward.shape)
    for _ in range(500):
        q = table.reward + gamma * np.where(table.terminal, 0, q.max(axis=1))[table.next_state]
    return q


def finite_task(make_env, encoder_type, **features):
    env = make_env()
    encoder = encoder_type(env.observed)
    seen = env.observe(encoder.reads, np.arange(env.observed.n_states))
    return FeatureTask(make_env, encoder, Statistics.of(encoder.encode(seen)), **features)


def ignore(metrics):
    pass
