import itertools
import warnings

import pytest
import torch
from gpu.cases import TINY, short_config
from gpu.fake_gpu import fake_gpu
from lightning import Trainer

from srl.core.errors import IncompatibleError
from srl.experiments import encoder_updates
from srl.experiments.encoder_stage import EncoderStage
from srl.experiments.experiment import Experiment
from srl.reporting import agent_figures, encoder_figures
from srl.reporting.terminal import Display
from srl.runs.folder import RunFolder


class Gpu:
    """Fits and runs on an accelerator, each from an empty cache. `used` lists the device of every fit."""

    def __init__(self, name, keys, scratch):
        self.name, self.keys, self.used = name, keys, []
        self._folders = (scratch / str(number) for number in itertools.count())

    def fit(self, words, **keys):
        """An encoder, its losses and its held-out observations."""
        stage = EncoderStage(self._config(words, keys))
        split = stage.load_frames(lambda *_: None)
        losses = stage.fit(split, Display())
        return stage.encoder, losses, split.test.channel(stage.encoder.reads)[:]

    def run(self, words, folder=None, **keys):
        """A `folder` that holds a stopped run is continued."""
        run = RunFolder(folder or next(self._folders))
        assert Experiment(self._config(words, keys)).run(run, Display())["status"] == "finished"
        return run

    def skip_if_refused(self, words):
        try:
            Experiment(self._config(words, {}))
        except IncompatibleError as refusal:
            pytest.skip(f"refused on any device: {refusal}")

    def _config(self, words, keys):
        own = {"accelerator": self.name, "cache_dir": str(next(self._folders)), "checkpoint_seconds": 0}
        return short_config(words, self.keys | own | keys)


@pytest.fixture
def cuda(tmp_path, monkeypatch, tiny_hub):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message=".*deterministic.*")  # torch's word for such a kernel
        yield _watched(Gpu("cuda", {}, tmp_path), monkeypatch)
    assert not torch.are_deterministic_algorithms_enabled()


@pytest.fixture
def fake(tmp_path, monkeypatch, tiny_hub):
    with fake_gpu() as name:
        yield _watched(Gpu(name, TINY, tmp_path), monkeypatch)


def _watched(gpu, monkeypatch):
    fit = Trainer.fit

    def noted_fit(trainer, *arguments, **keywords):
        gpu.used.append(trainer.strategy.root_device.type)
        fit(trainer, *arguments, **keywords)

    monkeypatch.setattr(Trainer, "fit", noted_fit)
    # Figures are drawn once the networks are back on the CPU.
    monkeypatch.setattr(encoder_figures, "save_encoder_figures", lambda *_: None)
    monkeypatch.setattr(agent_figures, "save_agent_figures", lambda *_: None)
    monkeypatch.setattr(encoder_updates, "encoder_losses_figure", lambda *_: None)
    monkeypatch.setattr(encoder_updates, "save", lambda *_: None)
    return gpu
