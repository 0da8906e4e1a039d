"""The run folder: the whole record of one run. docs/runs.md describes each file."""

import csv
import io
import json
import math
import platform
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from srl.core.errors import UserError
from srl.core.files import explaining, write_text
from srl.core.migrations import migrate
from srl.runs import configs

FORMAT_VERSION = 2
PACKAGES = (
    "srl-lab",
    "torch",
    "lightning",
    "numpy",
    "numba",
    "gymnasium",
    "ale-py",
    "mdp",
    "scikit-learn",
    "hydra-core",
    "wandb",
)

FileHashes = dict[str, dict[str, list[str]]]  # by group and file, a hash for each version that was used


def write_csv(path: Path, columns: Mapping[str, Sequence[Any]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
    write_text(path, text.getvalue())


def as_columns(rows: Sequence[Mapping[str, Any]], absent: Any = None) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name, absent) for row in rows] for name in names}


@cache
def package_versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: metadata.version(name) for name in PACKAGES}}


def _git_commit() -> str | None:
    """The commit of srl's own checkout, marked if it has changes. None for an installed copy."""
    checkout = Path(__file__).parents[2]
    if not (checkout / ".git").exists():
        return None
    command = ["git", "--no-optional-locks", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(
            command, cwd=checkout, capture_output=True, text=True, check=True
        ).stdout.strip()
    except OSError, subprocess.CalledProcessError:
        return None


def _identities(record: Mapping[str, Any]) -> set[str]:
    return {record["identity"], *record.get("earlier_identities", ())}


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record_file = path / "run.json"
        self.config_file = path / "config.yaml"
        self.summary_file = path / "summary.json"
        self.episodes_file = path / "episodes.csv"
        self.evaluations_file = path / "evaluations.csv"
        self.clock_file = path / "clock.csv"
        self.encoder_file = path / "encoder.pt"
        self.initial_encoder_file = path / "initial_encoder.pt"
        self.update_losses_file = path / "encoder_updates.csv"
        self.losses_file = path / "encoder_losses.csv"
        self.statistics_file = path / "feature_statistics.npz"
        self.agent_file = path / "agent.pt"
        self.user_files_file = path / "user_files.json"
        self.figures = path / "figures"

    def exists(self) -> bool:
        return self.record_file.is_file()

    def files(self) -> list[Path]:
        """Those that a run writes."""
        return [path for name, path in vars(self).items() if name != "path"]

    def has_encoder(self) -> bool:
        """The summary says so only once all of the encoder's files are in place."""
        return "encoder/cached" in self.summary()

    def has_ended(self) -> bool:
        return self.summary().get("status") in ("finished", "diverged")

    @contextmanager
    def locked(self) -> Iterator[None]:
        with explaining(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                held = FileLock(self.path / ".lock").acquire(blocking=False)
            except Timeout:
                raise UserError(
                    f"Another process is running in {self.path}. Wait for it, or use another folder."
                ) from None
            with held:
                yield

    def is_running(self) -> bool:
        try:
            with self.locked():
                return False
        except UserError:
            return True

    def begin(self, config: dict[str, Any], identity: str, inputs: Any, overrides: Sequence[str]) -> None:
        """`identity` hashes the config and `inputs`, the hashes of the files it names."""
        start = {
            "overrides": list(overrides),
            "git_commit": _git_commit(),
            "versions": package_versions(),
        }
        earlier = self.record() if self.exists() else {"identity": identity, "starts": []}
        record = {
            "version": FORMAT_VERSION,
            "identity": identity,
            "earlier_identities": sorted(_identities(earlier) - {identity}),
            "inputs": inputs,
            "starts": [*earlier["starts"], start],
        }
        write_text(self.record_file, json.dumps(record, indent=2) + "\n")
        write_text(self.config_file, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))

    def record(self) -> dict[str, Any]:
        if not self.exists():
            raise UserError(f"{self.path} is not a run folder: it has no {self.record_file.name}.")
        record = self._read(self.record_file, json.loads)
        if record["version"] > FORMAT_VERSION:
            raise UserError(f"{self.path} has format {record['version']}, from a newer srl. Upgrade srl.")
        return record

    def config(self) -> dict[str, Any]:
        """With the keys that were added since it was stored, at the values that it ran by."""
        self.record()
        return migrate(self._config_as_stored())

    def _config_as_stored(self) -> dict[str, Any]:
        return self._read(self.config_file, partial(yaml.load, Loader=yaml.CSafeLoader))

    def check_config(self) -> None:
        """An earlier config passes too, because a kill can fall between the two writes of `begin`."""
        record = self.record()
        if configs.identity(self._config_as_stored(), record["inputs"]) not in _identities(record):
            raise UserError(
                f"{self.config_file} was edited or cut, so it no longer describes its run. "
                "Restore it, and give a new budget on the command line."
            )

    def overridden(self) -> set[str]:
        """The keys that were set on the command line, at any start."""
        return {
            configs.split_override(word)[0]
            for start in self.record()["starts"]
            for word in start["overrides"]
        }

    def summary(self) -> dict[str, Any]:
        return self._read(self.summary_file, json.loads) if self.summary_file.is_file() else {}

    def write_summary(self, summary: Mapping[str, Any]) -> None:
        valid = {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in summary.items()}
        write_text(self.summary_file, json.dumps(valid, indent=2) + "\n")

    def keep_summary(self) -> None:
        """Set the result aside, under the number of the start that reached it."""
        kept = self.summary_file.with_stem(f"summary_{len(self.record()['starts'])}")
        write_text(kept, self.summary_file.read_text(encoding="utf-8"))

    def write_episodes(self, columns: Mapping[str, Sequence[Any]]) -> None:
        write_csv(self.episodes_file, {"episode": range(1, len(columns["steps"]) + 1), **columns})

    def user_files(self) -> FileHashes:
        return self._read(self.user_files_file, json.loads) if self.user_files_file.is_file() else {}

    def add_user_files(self, loaded: FileHashes) -> None:
        record = self.user_files()
        for group, files in loaded.items():
            for name, versions in files.items():
                before = record.setdefault(group, {}).get(name, [])
                record[group][name] = [*(version for version in before if version not in versions), *versions]
        if record != self.user_files():
            write_text(self.user_files_file, json.dumps(record, indent=2) + "\n")

    def evaluations(self) -> list[dict[str, Any]]:
        if not self.evaluations_file.exists():
            return []
        try:
            rows = csv.DictReader(self.evaluations_file.read_text(encoding="utf-8").splitlines())
            counts = ("env_steps", "episode")
            return [{key: (int if key in counts else float)(row[key]) for key in row} for row in rows]
        except ValueError, TypeError, csv.Error:
            raise UserError(f"{self.evaluations_file} is damaged. Restore it, or remove it.") from None

    @staticmethod
    def _read(path: Path, parse: Any) -> dict[str, Any]:
        try:
            content = parse(path.read_text(encoding="utf-8"))
        except FileNotFoundError, ValueError, yaml.YAMLError:
            content = None
        if not isinstance(content, dict):
            raise UserError(f"{path} is missing or damaged. Restore it, or run again into a new folder.")
        return content
