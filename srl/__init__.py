"""srl: the experiment platform for state representation learning."""

import importlib
from typing import Any

__version__ = "0.2.0"

# Imported on first use, because most of them load torch and `--help` must not.
_PUBLIC = {
    "Agent": "srl.agents.base",
    "Encoder": "srl.encoders.base",
    "FeatureObservation": "srl.features.wrapper",
    "Objective": "srl.objectives.base",
    "ObjectiveEncoder": "srl.encoders.objective_encoder",
    "ObservationSpec": "srl.core.observations",
    "SFA": "srl.encoders.sfa.transformer",
    "Schedule": "srl.data.datamodule",
    "Steps": "srl.data.steps",
    "UserError": "srl.core.errors",
    "collect": "srl.experiments.api",
    "fit": "srl.experiments.api",
    "load_encoder": "srl.encoders.files",
    "probe": "srl.experiments.api",
    "run": "srl.experiments.api",
    "save_encoder": "srl.encoders.files",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'srl' has no attribute {name!r}")
    return getattr(importlib.import_module(_PUBLIC[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_PUBLIC]
