"""The values that `auto` may stand for."""

from collections.abc import Callable
from typing import Any, NamedTuple

from srl.core import checks
from srl.core.errors import UserError
from srl.core.geometry import Network

AUTO = "auto"
SCARCE_UPPER_NOISE, SCARCE_EXPANDED_NOISE = 1e-2, 1e-1  # added in full as the frames go to none


class Candidate(NamedTuple):
    degree: int
    pixel_noise: float
    upper_noise: float
    expanded_noise: float

    def layer_noise(self, depth: int) -> list[float]:
        """The variance on each layer's input."""
        return [self.pixel_noise] + [self.upper_noise] * (depth - 1)

    def stage_noise(self, depth: int) -> list[float]:
        """The variance on each layer's input and on its expansion, in turn."""
        return [noise for on_input in self.layer_noise(depth) for noise in (on_input, self.expanded_noise)]

    def with_scarce_frames(self, share_missing: float) -> Candidate:
        return self._replace(
            upper_noise=self.upper_noise + share_missing * SCARCE_UPPER_NOISE,
            expanded_noise=self.expanded_noise + share_missing * SCARCE_EXPANDED_NOISE,
        )


QUADRATIC = Candidate(2, 1e-6, 1e-3, 1e-5)
LINEAR = Candidate(1, 1e-2, 1.0, 1e-5)
NOISY_QUADRATIC = Candidate(2, 1e-4, 0.1, 0.1)  # where the network cannot be made linear


def candidates(given: dict[str, Any], build: Callable[[int], Network]) -> tuple[Candidate, Candidate]:
    """The preferred values, and those to fall back on. Both keep every value that is given as a number.

    `build` makes the network of a degree. Both networks give the same number of features.
    """
    fixed = {name: _checked(name, value) for name, value in given.items() if value != AUTO}
    preferred, fallback = QUADRATIC._replace(**fixed), LINEAR._replace(**fixed)
    network = build(preferred.degree)
    if _is_linear(network):
        return fallback, fallback
    try:
        simpler = build(fallback.degree)
    except UserError:  # a layer asks for more outputs than it has inputs
        simpler = network
    if simpler.n_features != network.n_features:
        simpler = network
    if not _is_linear(simpler):
        degree = preferred.degree if simpler == network else fallback.degree
        fallback = NOISY_QUADRATIC._replace(**fixed | {"degree": degree})
    return preferred, fallback


def _checked(name: str, value: Any) -> Any:
    key = f"encoder.{name}"
    if isinstance(value, str):
        raise UserError(f"{key} must be auto or a number, not {value!r}.")
    return checks.count(key, value) if name == "degree" else checks.number(key, value, minimum=0)


def _is_linear(network: Network) -> bool:
    return all(layer.degree == 1 for layer in network.layers)
