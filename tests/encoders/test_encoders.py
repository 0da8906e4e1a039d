import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from srl.core.errors import UserError
from srl.core.observations import ObservationSpec
from srl.data.sources import AllStates
from srl.data.steps import Episodes
from srl.encoders.autoencoders.convolutional import ConvolutionalAutoencoder, TiedConvolution
from srl.encoders.autoencoders.dense import DenseAutoencoder
from srl.encoders.base import Encoder
from srl.encoders.controls import Fourier, Pixels, RandomProjection
from srl.encoders.files import load_encoder, save_encoder
from srl.encoders.pca import PrincipalComponents
from srl.envs.atari import Pong
from srl.envs.grids import GridWorld
from srl.experiments.config import compose_config
from srl.experiments.parts import factory

GRID = GridWorld()
FRAMES = GRID.observe("frames", np.arange(20))
FIRST = np.ones(20, bool)
WIDTHS = {"ae10": 10, "ae20": 20, "sae": 2, "cae": 40, "scae_agent": 2, "scae4": 176, "scae8": 352}


def preset(name, *overrides):
    torch.manual_seed(0)
    section = compose_config("train_encoder", [f"encoder={name}", *overrides])["encoder"]
    return factory("encoder", section, Encoder)(GRID.observed)


@pytest.mark.parametrize(("name", "width"), WIDTHS.items())
def test_the_papers_presets_have_its_widths_keep_states_apart_and_reload(name, width, tmp_path):
    encoder = preset(name, "encoder.steps=60")
    losses = encoder.fit(Episodes(FRAMES, FIRST))["loss"]
    features = encoder.encode(FRAMES)
    assert features.shape == (20, width)
    assert losses[-1] < losses[0]
    assert pdist(features).min() > 0
    save_encoder(encoder, tmp_path / "encoder.pt")
    assert (load_encoder(tmp_path / "encoder.pt").encode(FRAMES[..., 0]) == features).all()


def test_the_cae_has_two_tied_kernels_and_draws_the_agent_where_it_is():
    encoder = preset("cae")
    encoder.fit(Episodes(FRAMES, FIRST))
    assert sum(weights.numel() for weights in encoder.parameters()) == 2 * 80 + 2 + 1
    assert np.abs(encoder.reconstruct(FRAMES[:19]).astype(int) - FRAMES[:19]).mean() < 3


def test_pretraining_moves_one_layer_at_a_time_and_then_all():
    moved = []

    class Watched(DenseAutoencoder):
        def on_train_epoch_start(self):
            self.before = [stage.down.weight.clone() for stage in self.stages]

        def on_train_epoch_end(self):
            moved.append(
                [
                    not stage.down.weight.equal(old)
                    for stage, old in zip(self.stages, self.before, strict=True)
                ]
            )

    Watched(GRID.observed, [8, 2], pretrain=True, steps=3).fit(Episodes(FRAMES, FIRST))
    assert moved == [[True, False], [False, True], [True, True]]


@pytest.mark.parametrize("kind", [DenseAutoencoder, ConvolutionalAutoencoder])
@pytest.mark.parametrize("shape", [(1, 2, 1), (3, 50, 1), (37, 53, 3), (210, 160, 3)])
def test_general_autoencoders_fit_any_frame(kind, shape):
    frames = np.random.default_rng(0).integers(256, size=(3, *shape), dtype=np.uint8)
    encoder = kind(ObservationSpec(shape), steps=2, pyramid=True)
    assert np.isfinite(encoder.fit(Episodes(frames, FIRST[:3]))["loss"]).all()
    assert encoder.encode(frames).shape == (3, encoder.n_features)
    assert encoder.reconstruct(frames).shape == frames.shape


def test_pca_agrees_with_scikit_learn():
    frames = np.random.default_rng(0).integers(256, size=(200, 3, 4, 1), dtype=np.uint8)
    encoder = PrincipalComponents(ObservationSpec((3, 4, 1)), features=5)
    encoder.fit(Episodes(frames, np.ones(200, bool)))
    expected = PCA(5).fit_transform(frames.reshape(200, -1) / 255)
    assert np.abs(encoder.encode(frames)) == pytest.approx(np.abs(expected), abs=1e-3)


def test_fourier_features_match_hand_worked_numbers():
    assert Fourier(GRID.observed, order=1).encode([[3, 1]])[0] == pytest.approx([1, -1, 0.5, -0.5], abs=1e-6)


def test_every_goal_gives_the_papers_400_images():
    train = AllStates(every_goal=True).load(GRID, 0, None, None).train
    assert len({frame.tobytes() for frame in train.frames[:]}) == 400


def test_an_encoder_file_carries_its_preprocessing(tmp_path):
    env = Pong()
    frame, _ = env.reset(seed=0)
    save_encoder(RandomProjection(env.observed), tmp_path / "encoder.pt")
    encoder = load_encoder(tmp_path / "encoder.pt")
    assert encoder.encode([env.render()]) == pytest.approx(encoder.encode([frame]), abs=0.05)
    with pytest.raises(UserError, match="80×80 grey"):
        encoder.encode(FRAMES)


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_loading_never_runs_code(tmp_path, monkeypatch):
    marker, path = tmp_path / "ran", tmp_path / "encoder.pt"
    for write in (
        lambda: torch.save({"kind": Touch(marker)}, path),
        lambda: path.write_bytes(pickle.dumps(Touch(marker))),
    ):
        write()
        with pytest.raises(UserError, match="not an srl encoder"):
            load_encoder(path)
    (tmp_path / "planted.py").write_text(f"open({str(marker)!r}, 'w')")
    monkeypatch.syspath_prepend(tmp_path)
    torch.save({"kind": "encoder", "version": 1, "class": "planted.Encoder"}, path)
    with pytest.raises(UserError, match="Import that class first"):
        load_encoder(path)
    assert not marker.exists()


def test_newer_and_cut_files_are_refused(tmp_path):
    path = tmp_path / "encoder.pt"
    torch.save({"kind": "encoder", "version": 99}, path)
    with pytest.raises(UserError, match="Upgrade srl"):
        load_encoder(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(UserError, match="damaged"):
        load_encoder(path)


@pytest.mark.parametrize("size", [(20, 24), (17, 22)])
def test_grey_tiles_decode_as_torchs_transposed_convolution(size):
    stage = TiedConvolution((1, *size), maps=3, kernel=(5, 4), stride=(5, 4))
    torch.nn.init.ones_(stage.up_bias)
    code = torch.randn(2, *stage.output_shape)
    expected = torch.nn.functional.conv_transpose2d(code, stage.down.weight, stage.up_bias, (5, 4))
    torch.testing.assert_close(stage.decode(code), expected[..., : size[0], : size[1]])


def test_a_frame_without_its_batch_axis_is_told_so():
    env = Pong()
    with pytest.raises(UserError, match=r"original 160×210 ones.*frame\[None\]"):
        Pixels(env.observed).conform(np.zeros((210, 160, 3), np.uint8))
