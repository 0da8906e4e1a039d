"""Probes of the action that was taken between two frames. They need no env and no true state."""

import numpy as np

from srl.data.frames import Split
from srl.evaluation.probes import MIN_PROBE_ROWS, Sample, predict, sample_size, score
from srl.evaluation.regression import fit_linear


def probe_actions(train: Sample, test: Sample, split: Split, model: str = "ridge") -> dict[str, float]:
    """Fitted on `train` and scored on `test`: R² for continuous actions, and accuracy for discrete ones.

    A demonstrator's action follows from what it sees, so the same probe of the earlier frame alone is the
    baseline.
    """
    assert split.train.actions is not None and split.test.actions is not None
    (inputs, actions), (held_out, true) = _pairs(train, split.train.actions), _pairs(test, split.test.actions)
    if min(len(actions), len(true)) < MIN_PROBE_ROWS:
        return {}
    kind, measure = ("r2", _r2) if actions.ndim > 1 else ("accuracy", _accuracy)
    views = {"": slice(None), "_one_frame": slice(train.features.shape[1])}
    scores = {
        f"probe/action_{kind}{name}": measure(inputs[:, view], actions, held_out[:, view], true, model)
        for name, view in views.items()
    }
    return {key: value for key, value in scores.items() if value is not None}


def _pairs(sample: Sample, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each step's earlier features beside their change, and its action."""
    later = np.flatnonzero(sample.follows)
    if len(later) > (limit := sample_size(2 * sample.features.shape[1])):
        later = later[np.linspace(0, len(later) - 1, limit).astype(int)]
    before = sample.features[later - 1]
    return np.hstack([before, sample.features[later] - before]), actions[sample.rows[later]]


def _r2(
    inputs: np.ndarray, actions: np.ndarray, held_out: np.ndarray, true: np.ndarray, model: str
) -> float | None:
    """The mean over the action's numbers that vary."""
    names = list(map(str, range(actions.shape[1])))
    probes = score(names, actions, true, predict(fit_linear(inputs, actions, model), held_out))
    return float(np.mean([probe.r2 for probe in probes.values()])) if probes else None


def _accuracy(
    inputs: np.ndarray, actions: np.ndarray, held_out: np.ndarray, true: np.ndarray, model: str
) -> float | None:
    """Regression of one-hot actions, then logistic regression of its few outputs.

    The largest output alone would never be that of an action between two others, as `stay` is.
    """
    from sklearn.linear_model import LogisticRegression

    if len(classes := np.unique(actions)) < 2:
        return None
    fit = fit_linear(inputs, (actions[:, None] == classes).astype(np.float32), model)
    classifier = LogisticRegression(alpha=0.01, max_iter=1000).fit(predict(fit, inputs), actions)
    return float(classifier.score(predict(fit, held_out), true))
