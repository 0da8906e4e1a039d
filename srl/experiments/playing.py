"""`srl-play`: evaluate a saved agent again, and film it."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from srl.core.errors import UserError
from srl.experiments.config import allow_imports_from
from srl.experiments.resuming import saved_agent, stored_config
from srl.reporting import terminal
from srl.runs.configs import as_override
from srl.runs.folder import RunFolder


def play_run(
    run_dir: Path,
    episodes: int | None,
    seed: int | None,
    clip: Path | None,
    clip_steps: int,
    trust: Sequence[str],
) -> None:
    run = RunFolder(run_dir)
    config = stored_config(run, set(trust), "add --trust {}")
    if not run.agent_file.exists():
        raise UserError(
            f"{run_dir} has no checkpoint yet. Continue it with {as_override('resume', run_dir)}."
        )
    if clip and (clip.exists() or clip.suffix.lower() != ".gif"):
        raise UserError(f"--clip must name a new .gif file, not {clip}.")
    config["figures"]["clip_steps"] = clip_steps
    config["seed"] = config["seed"] if seed is None else seed
    config["eval"]["episodes"] = config["eval"]["episodes"] if episodes is None else episodes

    from srl.experiments.encoder_checks import import_own_class

    allow_imports_from([str(Path.cwd())] if trust else [])
    import_own_class(config)
    stage, display = saved_agent(config, run), terminal.Terminal()
    terminal.print_result(f"After {stage.agent.log.env_steps:,} steps", stage.evaluate(display), run_dir)
    numbered = (run_dir / "clips" / f"play-{number}.gif" for number in itertools.count(1))
    clip = clip or next(path for path in numbered if not path.exists())
    if stage.film(clip):
        display.note(f"Clip: {clip}")
    elif clip_steps:
        display.note("There is no clip, because the env has no frames and no render_mode='rgb_array'.")
