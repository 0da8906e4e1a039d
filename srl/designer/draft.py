"""The design in hand, and what the user left behind with other games and recordings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from srl.core.geometry import Pair
from srl.designer.design import Design
from srl.designer.scenes import Scene
from srl.designer.sources import Source, example_of


@dataclass(frozen=True)
class Draft:
    design: Design
    left: tuple[Design, ...] = ()  # the last one for each option and frame size, newest first
    typed: Mapping[str, Source] = field(default_factory=dict)  # by option, whether or not it could be loaded

    def source_for(self, option: str) -> Source:
        return self.typed.get(option) or example_of(option)

    def with_source(self, source: Source) -> Draft:
        return replace(self, typed={**self.typed, source.option: source})

    def with_design(self, design: Design) -> Draft:
        others = (old for old in (self.design, *self.left) if _place(old.scene) != _place(design.scene))
        return replace(self, design=design, left=tuple(others)).with_source(design.scene.source)

    def design_for(self, scene: Scene) -> Design:
        """As it was left. A game that is chosen for the first time takes over the changes in hand."""
        known = [old for old in (self.design, *self.left) if old.scene.source.option == scene.source.option]
        latest = known[0] if known else self.design
        same_size = next((old for old in known if old.scene.size == scene.size), latest)
        layers = same_size.moved_to(scene).layers
        return replace(latest.moved_to(scene), layers=layers, save_to=self.design.save_to)


def _place(scene: Scene) -> tuple[str, Pair]:
    return scene.source.option, scene.size
