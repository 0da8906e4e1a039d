"""The training options that the page offers, and the config key behind each."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from srl.core import checks
from srl.core.errors import UserError


@dataclass(frozen=True)
class Option:
    key: str
    label: str
    help: str
    to_config: Callable[[str, Any], Any]  # takes the label and the value shown, and raises if that is bad
    from_config: Callable[[Any], Any] = lambda value: value
    choices: Mapping[str, str] | None = None
    may_be_empty: bool = False


def _noise_variance(label: str, percent: Any) -> float:
    """Rounded, so that a default shown as a percentage comes back as it was."""
    if checks.number(label, percent, minimum=0) > 100:
        raise UserError(f"{label} must be at most 100, not {percent}.")
    return float(f"{(percent / 100) ** 2:.4g}")


def _test_fraction(label: str, percent: Any) -> float:
    fraction = float(f"{checks.number(label, percent) / 100:.12g}")
    if not 0 < fraction < 1:
        raise UserError(f"{label} must lie between 0 and 100, not {percent:g}.")
    return fraction


def _choice(key: str, label: str, help: str, choices: Mapping[str, str]) -> Option:
    return Option(key, label, help, partial(checks.choice, choices=choices), choices=choices)


OPTIONS = (
    Option("data.frames", "Frames", "How many frames to train on", partial(checks.count, minimum=2)),
    Option("data.every", "Every n-th frame", "3 keeps every third frame", checks.count),
    Option(
        "data.episode_steps",
        "Restart after",
        "Steps until the game restarts, or empty for whole games. On grid worlds, 10 covers far more ground",
        checks.count,
        may_be_empty=True,
    ),
    Option(
        "encoder.pixel_noise",
        "Noise %",
        "Standard deviation of the noise on pixels, as a share of their range. Raise it against overfitting",
        _noise_variance,
        lambda variance: round(100 * math.sqrt(variance), 6),
    ),
    Option(
        "data.test_fraction",
        "Test %",
        "The share of all frames that is held out to score the probe",
        _test_fraction,
        lambda fraction: round(100 * fraction, 6),
    ),
    _choice(
        "encoder",
        "Features",
        "ICA rotates the slow features to independent ones",
        {"sfa": "SFA", "ica": "ICA"},
    ),
    _choice(
        "probe.model",
        "Probe",
        "The regression that predicts the true factors from the features",
        {"ridge": "Ridge", "linear": "Linear"},
    ),
    Option(
        "figures.pdf_frames",
        "Figures in PDF",
        "How many frames to save beside their features. 0 saves no PDF",
        partial(checks.count, minimum=0),
    ),
)
