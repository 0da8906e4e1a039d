"""Everything that the user has chosen, what is wrong with it, and the settings that it comes to."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from srl.core import checks
from srl.core.errors import UserError
from srl.core.geometry import PRESETS, LayerPlan, Network, automatic_layers, build_network
from srl.designer.layers import Plans, fitted
from srl.designer.options import OPTIONS, Option
from srl.designer.scenes import Scene
from srl.designer.sources import absolute
from srl.designer.wording import cause

SMALLER = "Use smaller fields, longer strides, fewer outputs or one more layer."
LARGEST_NUMBER = 10**9
FIXED_ELSEWHERE = {"save_to", "memory"}  # problems that can pass while the design stays as it is
SETS_THE_FRAME_COUNT = {"data.frames", "data.every", "data.test_fraction"}

Problems = dict[str | int, str]


@dataclass(frozen=True)
class Design:
    scene: Scene
    layers: Plans
    values: Mapping[str, Any]  # by option key, as the page shows them
    save_to: str = "outputs"

    @classmethod
    def suggested(cls, scene: Scene) -> Design:
        values = {
            option.key: option.from_config(scene.defaults[option.key])
            for option in OPTIONS
            if option.key in scene.defaults
        }
        return cls(scene, preset(scene, scene.defaults["encoder.layers"]), values)

    def moved_to(self, scene: Scene) -> Design:
        """Keep what the user changed, and take the new scene's defaults for the rest."""
        before, after = Design.suggested(self.scene), Design.suggested(scene)
        edited = {k: v for k, v in self.values.items() if v != before.values[k] and k in after.values}
        keeps_layers = scene.size == self.scene.size and self.layers != before.layers
        layers = self.layers if keeps_layers else after.layers
        return replace(self, scene=scene, layers=layers, values={**after.values, **edited})

    @property
    def options(self) -> list[Option]:
        return [option for option in OPTIONS if option.key in self.values]

    @property
    def network(self) -> Network:
        return _build(self.scene, self.layers)

    @property
    def outline(self) -> Network:
        """The network's fields and nodes, which are valid even while its outputs are not."""
        return _build(self.scene, [{**plan, "outputs": 1} for plan in self.layers])

    @property
    def n_frames(self) -> int:
        """How many the encoder is fitted on."""
        chosen = {o.key: self._config_value(o) for o in self.options if o.key in SETS_THE_FRAME_COUNT}
        if "data.frames" in chosen:
            return chosen["data.frames"]
        return self.scene.training_frames(chosen["data.every"], chosen["data.test_fraction"])

    @property
    def memory_bytes(self) -> int:
        return self.network.memory_bytes(self.n_frames)

    @property
    def parent_folder(self) -> Path:
        return absolute(self.save_to)

    def settings(self) -> dict[str, Any]:
        chosen = {option.key: self._config_value(option) for option in self.options}
        chosen["encoder.layers"] = list(self.layers)
        settings = self.scene.source.settings() | self.scene.pinned | chosen
        return dict(sorted(settings.items(), key=lambda item: "." in item[0]))

    def problems(self) -> Problems:
        """Each bad value's cause, by option key, layer index, `save_to` or `memory`."""
        trials: dict[str | int, Callable[[], object]] = {"save_to": self._check_folder}
        trials |= {option.key: partial(self._config_value, option) for option in self.options}
        found = _failures(trials)
        if can_count_frames(found) and "data.episode_steps" not in found:
            found |= _failures({"data.every": self._check_thinning})
        # A layer's width depends on those below it, so only the lowest fault is certain.
        faults = _failures({index: partial(self._check_layer, index) for index in range(len(self.layers))})
        found |= dict(list(faults.items())[:1])
        if not faults and can_count_frames(found):
            memory = partial(checks.fits_in_memory, "This network", self.memory_bytes, SMALLER)
            found |= _failures({"memory": memory})
        return found

    def _config_value(self, option: Option) -> Any:
        value = self.values[option.key]
        if value is None and option.may_be_empty:
            return None
        return option.to_config(option.label, _entered(value))

    def _check_thinning(self) -> None:
        steps = self.values.get("data.episode_steps")
        if self.n_frames and steps and self.values["data.every"] > steps:
            raise UserError("This keeps one frame of each episode. Lower it, or raise “Restart after”.")

    def _check_layer(self, index: int) -> None:
        _entered(self.layers[index]["outputs"])
        _build(self.scene, [*self.layers[: index + 1], {}][: len(self.layers)])

    def _check_folder(self) -> None:
        if not self.save_to.strip():
            raise UserError("Enter a folder.")
        folder = self.parent_folder
        with suppress(FileNotFoundError, NotADirectoryError):
            folder.lstat()  # raises for a name that no folder can have
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not os.access(nearest, os.W_OK) or not nearest.is_dir():
            raise UserError(f"{nearest} is not a folder that you can write in.")


def can_count_frames(problems: Problems) -> bool:
    return not problems.keys() & SETS_THE_FRAME_COUNT


def preset(scene: Scene, layers: str | Plans) -> list[LayerPlan]:
    """A value of `encoder.layers` with its outputs written out. Raises if it does not tile the frame."""
    if isinstance(layers, str):
        layers = automatic_layers(scene.spec.frame_shape) if layers == "auto" else PRESETS[layers]
    built = zip(layers, _build(scene, layers).layers, strict=True)
    return fitted(scene.size, [{**plan, "outputs": layer.outputs} for plan, layer in built])


def _build(scene: Scene, layers: Plans) -> Network:
    usual = {key: scene.defaults[f"encoder.{key}"] for key in ("outputs", "degree", "hidden_degree", "inner")}
    return build_network(scene.spec.frame_shape, layers, **usual)


def _entered(value: Any) -> Any:
    if value is None:
        raise UserError("Enter a number.")
    if not isinstance(value, str) and abs(value) > LARGEST_NUMBER:
        raise UserError("This number is too large.")
    return value


def _failures(trials: Mapping[str | int, Callable[[], object]]) -> Problems:
    found = {}
    for name, trial in trials.items():
        try:
            trial()
        except (UserError, OSError, ValueError) as error:  # the last two are a path's
            found[name] = cause(error)
    return found
