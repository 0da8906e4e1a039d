"""Whether an encoder can be opened, and suits a run's frames."""

from srl.core.errors import IncompatibleError
from srl.core.observations import ObservationSpec, describe_shape
from srl.data.datamodule import Schedule
from srl.data.sources import FrameSource
from srl.data.steps import no_windows
from srl.encoders.base import Encoder
from srl.experiments.parts import section_class
from srl.runs.configs import Config


def import_own_class(config: Config) -> None:
    """An encoder file opens only once its class is loaded, and a user's class is not loaded by itself."""
    if "_target_" in config["encoder"]:
        section_class("encoder", config["encoder"], Encoder)


def check_fit(encoder: Encoder, given: ObservationSpec, label: str) -> None:
    """Refuse an encoder that was made for other observations."""
    made_for = encoder.spec
    if encoder.reads == "frames" and made_for.frame_shape != given.frame_shape:
        raise IncompatibleError(
            f"{label} takes {describe_shape(made_for.frame_shape)} frames, and these are "
            f"{describe_shape(given.frame_shape)}. Fit an encoder on this env, or change the env."
        )
    if encoder.reads != "frames" and (made_for.factor_names, made_for.factor_high, made_for.n_states) != (
        given.factor_names,
        given.factor_high,
        given.n_states,
    ):
        raise IncompatibleError(f"{label} reads the true state of another env. Use an encoder of frames.")


def checked_schedule(encoder: Encoder, source: FrameSource, n_frames: int) -> Schedule | None:
    """How the encoder learns from these frames, unless it cannot."""
    name = encoder.option
    if encoder.needs_ordered_frames and not source.ordered:
        raise IncompatibleError(f"encoder={name} learns from consecutive frames. Use data=random_play.")
    schedule = encoder.schedule(n_frames)
    if schedule and schedule.length > 1:
        need = f"encoder={name} learns here from {schedule.length} consecutive frames"
        if not source.ordered:
            raise IncompatibleError(f"{need}. Use data=random_play.")
        episode_steps = getattr(source, "episode_steps", None)
        if episode_steps and 1 + episode_steps // getattr(source, "every", 1) < schedule.length:
            raise no_windows(schedule.length)
    return schedule
