"""The DQN on sets of things, and the settings that Atari-100k's recipe adds."""

import numpy as np
import pytest
import torch
from truth import finite_task

from srl.agents.deep.options import ReplayOptions
from srl.agents.dqn.agent import DQN
from srl.agents.dqn.networks import QNetwork
from srl.core.errors import IncompatibleError
from srl.core.things import CONTROLLED, HEIGHT, N_COLUMNS, PRESENT, RED, WIDTH, X, Y
from srl.data.replay import ReplayBuffer
from srl.encoders.controls import OneHot
from srl.encoders.objects.tracking import follow
from srl.envs.atari import Atari
from srl.envs.games import Round
from srl.envs.grids import SignpostGrid
from srl.features.sets import N_FEATURES, SetFeatures
from srl.networks.sets import SetNetwork

ON_A_BOARD = ["env=nav10", "encoder=objects", "agent=dqn", "data.frames=1500", "figures.clip_steps=0"]


def moving_things(random, count, most):
    """Three frames, newest first, of things that each have a colour and a course of their own."""
    sets = np.zeros((3, most, N_COLUMNS), np.float32)
    sets[:, :count, PRESENT], sets[:, 0, CONTROLLED], sets[:, :count, [WIDTH, HEIGHT]] = 1, 1, 0.05
    sets[:, :count, RED:] = random.random((count, 3))
    speeds = random.uniform(-0.05, 0.05, (count, 2))
    sets[:, :count, X : Y + 1] = random.uniform(-0.8, 0.8, (count, 2)) - np.arange(3)[:, None, None] * speeds
    return sets, speeds


def pooled(network, sets):
    features = SetFeatures(sets.shape[1])(sets.swapaxes(1, 2).reshape(1, 3, -1))
    return network(torch.from_numpy(features))


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_things_and_spare_rows_change_nothing(seed):
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    sets, _ = moving_things(random, 6, 6)
    shuffled = np.zeros((3, 9, N_COLUMNS), np.float32)
    for age in range(3):
        shuffled[age, :6] = sets[age, [0, *1 + random.permutation(5)]]
    small, large = SetNetwork(6, N_FEATURES, 16), SetNetwork(9, N_FEATURES, 16)
    large.load_state_dict(small.state_dict())
    assert torch.allclose(pooled(small, sets), pooled(large, shuffled), atol=1e-5)
    shuffled[:, 3, X] += 0.1
    assert not torch.allclose(pooled(small, sets), pooled(large, shuffled), atol=1e-3)


def test_things_are_followed_whatever_their_rows():
    sets, speeds = moving_things(np.random.default_rng(0), 5, 5)
    order = [0, 3, 1, 4, 2]
    moves, tracks = follow(np.stack([sets[1], sets[0, order]]), np.array([True, False]))
    assert tracks[1].tolist() == order and moves[1] == pytest.approx(speeds[order], abs=1e-6)


def test_the_dqn_learns_a_board_from_its_things(train):
    summary, folder = train(
        *ON_A_BOARD, "budget.steps=20000", "agent.set_width=32", "agent.width=64", "figures.clip_steps=5"
    )
    assert summary["eval/success_rate"] > 0.9
    assert all(any(folder.path.rglob(name)) for name in ("things.png", "play.gif"))


@pytest.mark.parametrize("more", [[], ["encoder.update=refit", "refit.every=200"], ["agent=drqn"]])
def test_a_run_on_sets_resumes_exactly(train, train_and_stop, more):
    overrides = [*ON_A_BOARD, "budget.steps=1200", "agent.learning_starts=50", "agent.longest_hold=20", *more]
    overrides += ["agent.n_step_final=1", "agent.batch_size=20", "checkpoint_seconds=0.001"]
    whole = train(*overrides)[1]
    resumed = train(*overrides, folder=train_and_stop(*overrides).path)[1]
    assert resumed.summary()["eval/return"] == whole.summary()["eval/return"]
    assert resumed.episodes_file.read_text() == whole.episodes_file.read_text()


def test_keys_for_vectors_are_refused_for_sets(train):
    with pytest.raises(IncompatibleError, match="already comes with"):
        train(*ON_A_BOARD, "features.relative=true")


def test_a_lost_life_ends_a_return_and_not_the_episode():
    buffer = ReplayBuffer(10, 1, 1, np.dtype(np.float32), 1, 3, 0.5, episodic_life=True)
    for time in range(6):
        played = Round(None, 0, np.array([time]), np.array([time == 0]), False, [], np.array([time == 2]))
        buffer.add(np.array([[time]]), played)
    _, returns, discounts, steps = buffer.returns(np.arange(3), np.zeros(3, int))
    assert returns.tolist() == [1 + 2 / 2, 2, 3 + 4 / 2 + 5 / 4]
    assert (discounts.tolist(), steps.tolist()) == ([0, 0, 1 / 8], [2, 1, 3])


def test_returns_shorten_geometrically():
    assert [ReplayOptions(n_step=16, n_step_final=4).horizon(done) for done in (0, 0.5, 1, 2)] == [
        16,
        8,
        4,
        4,
    ]


@pytest.mark.parametrize("epsilon", [0.05, 0.5])
def test_held_actions_fill_a_share_epsilon_of_the_steps(epsilon):
    schedule = {"epsilon_start": epsilon, "epsilon_final": epsilon, "longest_hold": 100}
    agent = DQN(finite_task(SignpostGrid, OneHot), 0, games=64, **schedule)
    actions = np.array([agent.epsilon_greedy(lambda: np.eye(4)[[0] * 64], 64, None) for _ in range(3000)])
    assert (actions != 0).mean() == pytest.approx(0.75 * epsilon, rel=0.06)
    assert (actions[1:] == actions[:-1])[actions[1:] != 0].mean() > 0.5


def test_actions_that_share_a_part_share_its_advantage():
    parts = Atari("boxing").action_parts
    assert parts.shape == (8, 18) and len({tuple(column) for column in parts.T}) == 18
    network = QNetwork(1, 18, 1, 0, False, False, action_parts=parts)
    network.head.weight.data.zero_()
    network.head.bias.data = torch.eye(26)[18]
    up = [2, 6, 7, 10, 14, 15]  # in ALE's order of actions
    assert network(torch.zeros(1, 1))[0].nonzero().flatten().tolist() == up


def test_breakout_tells_of_each_of_its_five_lives():
    env, lost, over = Atari("breakout"), 0, False
    env.reset(seed=0)
    while not over:
        _, _, over, _, info = env.step(1)
        lost += info["lost_life"]
    assert lost == 5


def test_rarer_pooling_makes_no_new_colours():
    def colours(pooling):
        env = Atari("road_runner", grey=False, size=None, pooling=pooling)
        env.reset(seed=0)
        frames = np.array([env.step(4)[0] for _ in range(100)])
        return np.unique(frames @ [1, 256, 65536])

    assert len(colours("rarer")) < len(colours("max"))
