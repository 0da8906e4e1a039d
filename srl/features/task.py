"""An env behind a representation: all that an agent is given."""

import copy
import hashlib
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from scipy import sparse

from srl.core.chunks import VALUES_PER_CHUNK
from srl.core.errors import IncompatibleError
from srl.core.observations import Channel
from srl.encoders.base import Encoder
from srl.envs.background_games import BackgroundGames
from srl.envs.finite import FiniteEnv, TransitionTable
from srl.envs.games import EnvFactory, Games, Round
from srl.features.extras import Coder, ExtendedFeatures
from srl.features.joint import JointRepresentation
from srl.features.representation import Alignment, Indicators, Representation, representation_type
from srl.features.scaling import Statistics
from srl.features.updates import JointOptions
from srl.features.wrapper import MappedFeatures


class FeatureTask:
    """On a finite env each state is encoded once, and codes are then looked up by the state's index."""

    def __init__(
        self,
        make_env: EnvFactory,
        encoder: Encoder,
        statistics: Statistics,
        cores: int = 1,
        update: str = "frozen",
        joint: JointOptions | None = None,
        takes_sets: bool = False,
        **options: Any,
    ) -> None:
        """`options` go to `FeatureMap`. With several `cores`, a slow env steps while the agent learns."""
        self.joint = joint or JointOptions()
        self._take_env(make_env, encoder.reads)
        self.cores = cores
        self.n_actions, self.continuous = self.env.n_actions, self.env.observed.continuous
        self.action_type = self.env.observed.action_type
        self.witness: Callable[[Round], None] | None = None  # sees every round of training
        self.representation = self._represent(encoder, statistics, update, takes_sets, options)
        features, self.front = self.representation.features, self.representation.front
        self.image_shape = encoder.spec.frame_shape if self.representation.holds_pixels else None
        self.set_shape, self.action_parts = self.representation.set_shape, self.env.action_parts
        self.code_size, self.code_type = self.representation.width, self.representation.code_type
        self.extras, self.masks_actions = self.env.observation_extras, self.env.masks_actions
        self._extended: ExtendedFeatures | None = None
        if self.extras or self.masks_actions:
            n_flags = self.n_actions * self.masks_actions
            self._extended = ExtendedFeatures(features, self.code_type, self.extras, n_flags)
            self.code_size += self._extended.added_size
        self.features = self._extended or features
        self.n_extras = self.features.size - features.size

    @property
    def encoder(self) -> Encoder:
        return self.representation.encoder

    def replace_encoder(self, encoder: Encoder, alignment: Alignment | None) -> None:
        self.representation.encoder, self.representation.alignment = encoder, alignment
        self.forget_codes()

    def forget_codes(self) -> None:
        for name in ("_codes", "_feature_table"):
            vars(self).pop(name, None)

    def on(self, make_env: EnvFactory) -> FeatureTask:
        """The same representation on another env. After `replace_encoder` here, call its `forget_codes`."""
        by_state = isinstance(self.representation, Indicators)
        if by_state and self.encoder.reads == "frames":
            raise IncompatibleError(
                "A table has no rows for frames that it never saw. Use agent=linear_q or dqn."
            )
        other = copy.copy(self)
        other._take_env(make_env, "state" if by_state else self.encoder.reads)
        other.forget_codes()
        return other

    def coder(self, n_games: int) -> Coder:
        """A function from what `games` show to codes."""
        code = self.codes_of if self.table else self.representation.stream(n_games)
        return self._extended.coder(code) if self._extended else code

    def allowed(self, codes: np.ndarray) -> np.ndarray | None:
        return self._extended.allowed(codes) if self._extended and self.masks_actions else None

    def games(self, count: int, seed: int) -> Games:
        arguments = self.make_env, count, seed, self.channel
        in_background = self.cores > 1 and self.env.slow_to_step
        return BackgroundGames(*arguments, self.cores) if in_background else Games(*arguments)

    def feature_env(self) -> gymnasium.Env:
        return MappedFeatures(self.make_env(), self.channel, self.coder(1), self.features, self.witness)

    def codes_of(self, states: np.ndarray) -> np.ndarray:
        """The codes of a finite env's states, of any shape."""
        if isinstance(self.representation, Indicators):
            return self.representation.encode(states)
        return self._codes[states]

    def feature_table(self) -> np.ndarray | sparse.csr_array | None:
        """Each state's feature vector, if the env is finite and features depend on the state alone."""
        return None if self.table is None or self.features.depth > 1 else self._feature_table

    def _take_env(self, make_env: EnvFactory, reads: Channel) -> None:
        self.make_env, self.env = make_env, make_env()
        self.table: TransitionTable | None = self.env.table if isinstance(self.env, FiniteEnv) else None
        self.channel: Channel = "state" if self.table else reads

    def _represent(
        self, encoder: Encoder, statistics: Statistics, update: str, takes_sets: bool, options: dict[str, Any]
    ) -> Representation:
        if update == "joint":
            return JointRepresentation(encoder, statistics, self.joint, **options)
        own = representation_type(encoder, takes_sets)(encoder, statistics, **options)
        if own.features.scaling != "table" or isinstance(own, Indicators):
            return own
        if self.table is None:
            raise IncompatibleError(
                "Outside the plain grid worlds, a table needs countable states and encoder=one_hot. "
                "Use that, or agent=linear_q or dqn."
            )
        if update != "frozen":
            raise IncompatibleError(
                "A table cannot follow an encoder that changes. Use agent=linear_q or dqn."
            )
        blank = Statistics.of(np.zeros((1, len(self.table.terminal)), np.float32))
        table, self._tabulated = Indicators(encoder, blank, **options), own
        table.rows = lambda: self._rows
        return table

    @cached_property
    def _feature_table(self) -> np.ndarray | sparse.csr_array:
        chunks = (self.features(self.codes_of(states[:, None])) for states in self._state_chunks())
        if self.features.sparse:
            return sparse.vstack([sparse.csr_array(chunk) for chunk in chunks], format="csr")
        return np.vstack(list(chunks))

    def _state_chunks(self) -> Iterator[np.ndarray]:
        assert self.table
        states = np.arange(len(self.table.terminal))
        size = max(1, VALUES_PER_CHUNK // max(self.code_size, self.encoder.n_pixels))
        return (states[start : start + size] for start in range(0, len(states), size))

    def _encoded_chunks(self, representation: Representation) -> Iterator[np.ndarray]:
        assert isinstance(self.env, FiniteEnv)
        for states in self._state_chunks():
            yield representation.encode(self.env.observe(self.encoder.reads, states))

    @cached_property
    def _codes(self) -> np.ndarray:
        return np.vstack(list(self._encoded_chunks(self.representation)))

    @cached_property
    def _rows(self) -> np.ndarray:
        """Each state's row in a Q-table. States that the encoder cannot tell apart share one."""
        rows: dict[bytes, int] = {}
        codes = (code for chunk in self._encoded_chunks(self._tabulated) for code in chunk)
        return np.array([rows.setdefault(hashlib.sha1(code).digest(), len(rows)) for code in codes])
