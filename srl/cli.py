"""The commands. Imports are lazy, so that `--help` and config errors never load torch."""

import argparse
import gc
import os
from pathlib import Path

from srl.core.errors import UserError, plain_errors
from srl.core.files import explaining


def _run_hydra(config_name: str) -> None:
    # Most of a short run is imports, whose objects the collector would walk again and again.
    gc.set_threshold(100_000)
    import hydra
    from hydra.errors import HydraException
    from omegaconf.errors import OmegaConfBaseException

    from srl.experiments import config, jobs, mistakes, search, sweep_keys, sweeps

    # Hydra 1.3 gives argparse a lazy help text, which is no string, and so fails this check.
    argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]
    search.set_optuna_defaults()
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra raises errors to us, and does not print them
    with plain_errors(), explaining(Path.cwd()), sweeps.sweeping(), sweep_keys.checked_by_job():
        try:
            hydra.main(str(config.CONF_DIR), config_name, version_base="1.3")(jobs.run_job)()
        except (HydraException, OmegaConfBaseException) as error:
            raise UserError(mistakes.explain(error)) from error


def train_agent() -> None:
    _run_hydra("train_agent")


def train_encoder() -> None:
    _run_hydra("train_encoder")


def play() -> None:
    parser = argparse.ArgumentParser(description="Evaluate a saved agent, and write a clip of its play.")
    parser.add_argument("run_dir", type=Path, metavar="RUN_DIR")
    parser.add_argument("--episodes", type=int, help="episodes to evaluate on (default: as in the run)")
    parser.add_argument("--seed", type=int, help="of those episodes (default: the run's own)")
    parser.add_argument("--clip", type=Path, metavar="FILE.gif", help="default: a new file in RUN_DIR/clips")
    parser.add_argument("--clip-steps", type=int, default=3000, help="the longest clip (default: 3000)")
    parser.add_argument(
        "--trust",
        action="append",
        default=[],
        metavar="MODULE",
        help="a module of yours that the run may import",
    )
    arguments = parser.parse_args()
    with plain_errors():
        from srl.experiments.playing import play_run

        play_run(**vars(arguments))


def cache() -> None:
    from srl.runs.cache import KINDS, Cache, entry_size, remove_entry

    parser = argparse.ArgumentParser(description="Show the size of the cache, or clear it.")
    parser.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
    parser.add_argument("--cache-dir", metavar="DIR", help="default: that of a run started here")
    parser.add_argument("--only", choices=KINDS, help="one kind of entry")
    arguments = parser.parse_args()
    with plain_errors():
        from srl.experiments.config import compose_config

        root = Path(arguments.cache_dir or compose_config("train_encoder")["cache_dir"]).expanduser()
        if arguments.cache_dir and not root.is_dir():
            raise UserError(f"{root} is not a folder. Give the cache_dir of your runs.")
        print(f"Cache: {root.resolve()}")
        for kind in [arguments.only] if arguments.only else KINDS:
            sizes = {entry: entry_size(entry) for entry in Cache(root).entries(kind)}
            line = f"{kind}: {len(sizes)}, {sum(sizes.values()) / 1e6:,.1f} MB"
            if arguments.action == "clear":
                freed = [size for entry, size in sizes.items() if remove_entry(entry)]
                line = f"{kind}: removed {len(freed)}, {sum(freed) / 1e6:,.1f} MB"
                line += f"; kept {len(sizes) - len(freed)} in use" if len(freed) < len(sizes) else ""
            print(line)


def designer() -> None:
    parser = argparse.ArgumentParser(description="Serve a local web page for designing SFA networks.")
    parser.add_argument("--port", type=int, default=8765, help="0 takes any free one (default: 8765)")
    arguments = parser.parse_args()
    with plain_errors():
        from srl.designer.server import serve

        serve(arguments.port)


def report() -> None:
    parser = argparse.ArgumentParser(description="Write a report on many runs, or publish a W&B workspace.")
    parser.add_argument(
        "folders", type=Path, nargs="*", metavar="DIR", help="runs under all go into the first"
    )
    parser.add_argument("--workspace", metavar="[ENTITY/]PROJECT", help="publish the ready workspace there")
    arguments = parser.parse_args()
    if not arguments.folders and not arguments.workspace:
        parser.error("give a DIR of runs, or --workspace")
    with plain_errors():
        if arguments.folders:
            from srl.reporting.report import write_report

            print(write_report(arguments.folders).announcement())
        if arguments.workspace:
            from srl.reporting.workspace import publish_workspace

            entity, _, project = arguments.workspace.rpartition("/")
            print(f"Workspace: {publish_workspace(entity or None, project)}")
