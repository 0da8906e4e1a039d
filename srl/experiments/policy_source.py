"""`data=policy`: frames from the agent that a run folder holds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from srl.core.errors import IncompatibleError, UserError
from srl.core.observations import ObservationSpec
from srl.envs.base import FrameEnv
from srl.evaluation.agent_play import AgentPlay
from srl.experiments.agent_stage import AgentStage
from srl.experiments.encoder_checks import import_own_class
from srl.experiments.resuming import stored_config
from srl.runs.cache import file_digest
from srl.runs.folder import RunFolder


class SavedPolicy(AgentPlay):
    def __init__(self, run: str | None = None, trust: Sequence[str] | str = (), **options: Any) -> None:
        """`trust` names the user's modules that the run may import."""
        if run is None:
            raise UserError("data=policy needs data.run=, the folder of a run that trained an agent.")
        self.run = RunFolder(Path(str(run)).expanduser())
        trusted = {trust} if isinstance(trust, str) else set(trust)
        self._config = stored_config(self.run, trusted, "add it to data.trust=[{}]")
        if not self.run.agent_file.exists():
            raise UserError(f"data.run={run} has no checkpoint yet. Let that run go on first.")
        import_own_class(self._config)
        stage = AgentStage.in_folder(self._config, self.run)
        super().__init__(stage.agent, **options)
        self._own_env = stage.task.env

    def describe(self, env: FrameEnv) -> ObservationSpec:
        """The agent plays this run's env, which may differ from its own in all but what it sees and does."""
        own = self._own_env
        if (env.action_space, env.masks_actions, env.observation_extras) != (
            own.action_space,
            own.masks_actions,
            own.observation_extras,
        ):
            raise IncompatibleError(
                f"The agent in {self.run.path} has other actions or extras than this env. "
                f"Use env={self._config['env']['name']}, with that run's keys."
            )
        try:
            self.agent = AgentStage.in_folder(self._config, self.run, env).agent
        except IncompatibleError as error:
            raise IncompatibleError(f"The agent in {self.run.path} cannot play this env: {error}") from error
        return super().describe(env)

    def fingerprint(self) -> Any:
        return file_digest(self.run.agent_file)
