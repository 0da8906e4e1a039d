"""A recording as the source of an encoder's frames."""

import math
from collections.abc import Sequence
from pathlib import Path

from srl.core import checks
from srl.core.errors import UserError
from srl.data.offline import Actions, OfflineSource, column_names, listed, looks_discrete
from srl.data.recording.footage import Footage

DECIMAL_MARKS = {None: None, "point": ".", "comma": ","}


class Recording(OfflineSource):
    """Building one reads every header and the labels, so most faults show before any work."""

    footage: Footage

    def __init__(
        self,
        path: str | None = None,
        labels: str | None = None,
        every: int = 1,
        size: Sequence[int] | int | None = None,
        grey: bool = True,
        test_fraction: float = 0.2,
        key: str | None = None,
        decimal: str | None = None,
        label_gaps: bool = False,
        actions: Sequence[str] | str | None = None,
        rewards: str | None = None,
    ) -> None:
        if path is None:
            raise UserError("data=recording needs data.path=, a folder, a video, or a .npy or .npz file.")
        mark = DECIMAL_MARKS[checks.choice("data.decimal", decimal, DECIMAL_MARKS)]
        gaps = checks.flag("data.label_gaps", label_gaps)
        named = {"actions": column_names(actions) or [], "rewards": column_names(rewards) or []}
        if labels is None and any(named.values()):
            raise UserError("data.actions and data.rewards name columns of the labels. Give data.labels=.")
        footage = Footage(Path(str(path)).expanduser(), key)
        super().__init__(path, footage, every, size, grey, test_fraction)
        if labels is not None:
            self._add_labels(Path(str(labels)).expanduser(), mark, gaps, named)
        self.split()

    def _add_labels(self, path: Path, decimal: str | None, gaps: bool, named: dict[str, list[str]]) -> None:
        from srl.data.recording.labels import read_labels  # pandas is slow to import

        footage = self.footage
        files = [clip.path for clip in footage.clips] if len(footage.clips) == len(footage) else []
        labels = read_labels(path, len(footage), files, decimal, gaps, footage.takes, named)
        footage.first = footage.first | labels.first
        used, skipped = (
            ", ".join(names) or "none"
            for names in (self.add_factors(labels.names, labels.values), labels.skipped)
        )
        self.notes = [f"Labels used: {used}. Skipped: {skipped}."]
        if (actions := labels.named.get("actions")) is not None:
            bounds = (0, len(labels.words) - 1) if labels.words else (-math.inf, math.inf)
            moves = self.add_actions(Actions(actions, bool(labels.words) or looks_discrete(actions), bounds))
            self.notes += [
                f"Actions: {moves}." + f" Their words: {listed(labels.words)}." * bool(labels.words)
            ]
        self.add_outcomes(labels.named.get("rewards"))
