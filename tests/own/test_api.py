import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import srl
from srl.core.images import plan_frames
from srl.encoders.controls import OneHot, RandomProjection
from srl.encoders.files import save_encoder


def test_importing_srl_loads_nothing_heavy_and_an_encoder_loads_without_hydra(tmp_path):
    save_encoder(RandomProjection(plan_frames("data", (100, 120), True, None, None), 5), tmp_path / "e.pt")
    script = """
import sys, srl
assert not {"torch", "numpy"} & set(sys.modules)
import numpy as np
print(srl.load_encoder("e.pt").encode(np.ones((3, 100, 120, 3), np.uint8)).shape, "hydra" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, text=True, capture_output=True)
    assert done.stdout.strip() == "(3, 5) False", done.stderr


def test_every_public_name_exists():
    assert [getattr(srl, name).__name__ for name in srl.__all__] == srl.__all__
    assert not hasattr(srl, "Decoder")


def lake():
    return gymnasium.make("FrozenLake-v1", desc=["SFF", "FHG"], is_slippery=False, render_mode="rgb_array")


@pytest.mark.filterwarnings("ignore:.*WARN")  # the checker dislikes wrappers and unbounded features
def test_stable_baselines_learns_on_features_of_rendered_frames(train):
    from stable_baselines3 import PPO

    options = ["env.id=FrozenLake-v1", "+env.kwargs={desc:[SFF,FHG],is_slippery:false}", "data.frames=200"]
    _, run = train("env=gym", *options, "encoder=pca", "encoder.features=8", config="train_encoder")
    env = srl.FeatureObservation(lake(), run.encoder_file)
    check_env(env, skip_render_check=True, skip_close_check=True)
    features, _ = env.reset(seed=0)
    np.testing.assert_allclose(features, env.encoder.encode(env.render()[None])[0], atol=1e-5)

    model = PPO("MlpPolicy", env, n_steps=128, learning_rate=3e-3, gamma=0.9, seed=0, device="cpu").learn(
        1024
    )
    features, _ = env.reset()
    for _ in range(3):
        features, reward, *_ = env.step(int(model.predict(features, deterministic=True)[0]))
    assert reward == 1


def test_the_wrapper_names_what_does_not_fit():
    encoder = RandomProjection(srl.ObservationSpec((8, 8, 1)))
    with pytest.raises(srl.UserError, match="render_mode='rgb_array'"):
        srl.FeatureObservation(gymnasium.make("CartPole-v1"), encoder)
    with pytest.raises(srl.UserError, match="8×8 grey"):
        srl.FeatureObservation(lake(), encoder).reset()
    with pytest.raises(srl.UserError, match="reads the true state"):
        srl.FeatureObservation(lake(), OneHot(srl.ObservationSpec((8, 8, 1), n_states=6)))


def test_a_run_folder_loads_as_its_encoder(tmp_path):
    save_encoder(RandomProjection(srl.ObservationSpec((8, 8, 1)), 5), tmp_path / "encoder.pt")
    assert srl.load_encoder(str(tmp_path)).n_features == 5


def test_a_wrong_number_of_features_is_named():
    encoder = RandomProjection(srl.ObservationSpec((8, 8, 1)), 5)
    encoder.n_features = 4
    with pytest.raises(srl.UserError, match=r"\(3, 5\) for 3 frames, and n_features is 4"):
        encoder.encode(np.zeros((3, 8, 8, 1), np.uint8))
