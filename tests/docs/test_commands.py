"""The manual's commands, page by page and in order. Each is checked as written, and then run small."""

import argparse
import contextlib
import copy
import re
import shlex
import tempfile
import tomllib
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from robots.writing import write_minari

from srl.experiments.config import CONF_DIR, SWEEPS_DIR, compose_config
from srl.experiments.experiment import Experiment
from srl.reporting.terminal import Display
from srl.runs.folder import RunFolder

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
ENTRIES = {"train_agent.py": "train_agent", "train_encoder.py": "train_encoder"} | {
    name: target.rpartition(":")[2]
    for name, target in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"].items()
}
LIMITS = {"data.frames": 60, "encoder.steps": 2, "eval.episodes": 1, "figures.clip_steps": 2}
TUTORIAL, EXAMPLES = ROOT / "docs/tutorial.md", ROOT / "docs/examples/own"
ONLY_CHECKED = ("reproductions.md", "results.md")  # many sweeps, of parts that other pages run
REAL_RUN = Experiment.run


class Checked(BaseException):
    """Ends a command that has passed its checks, and is too costly or too lasting to run."""


def commands(page):
    """The words of each line of a code block that calls one of our programs."""
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    for line in re.findall(r"^(?: {4})?((?:python3? |srl-).*)", text, re.MULTILINE):
        for part in line.split(" && "):
            words = shlex.split(part.removeprefix("python "), comments=True)
            if words[0].startswith(("srl-", "train_")):
                yield words


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def shrunk(config):
    config = copy.deepcopy(config)
    config["wandb"]["mode"] = "disabled"
    for key, limit in LIMITS.items():
        section, name = key.split(".")
        if name in config.get(section, {}):
            config[section][name] = min(config[section][name], limit)
    return config | ({"budget": {"episodes": 2, "steps": 40}} if "agent" in config else {})


def thinned_to(chosen, split):
    """A sweep's other jobs are not run, but the options that they name must exist."""

    def thinned(overrides, max_batch_size):
        (jobs,) = split(overrides, None)
        for group, _, option in {word.partition("=") for job in jobs for word in job}:
            files = [folder / group / f"{option}.yaml" for folder in (CONF_DIR, SWEEPS_DIR, EXAMPLES)]
            assert not (CONF_DIR / group).is_dir() or any(map(Path.exists, files))
        return [chosen(jobs)]

    return staticmethod(thinned)


@pytest.fixture
def finished(page, monkeypatch, tmp_path):
    """Makes runs small, and stops those on Atari once they are checked. Lists their statuses."""
    from hydra._internal.core_plugins.basic_sweeper import BasicSweeper

    statuses = []

    def run_small(experiment, *arguments, **options):
        if page.name in ONLY_CHECKED or ".atari." in experiment.config["env"]["_target_"]:
            raise Checked
        summary = REAL_RUN(Experiment(shrunk(experiment.config), experiment.resumed), *arguments, **options)
        statuses.append(summary["status"])
        return summary

    def chosen(jobs):
        return [job for job in jobs if {"seed=900", "seed=901"} & set(job)] if page == TUTORIAL else jobs[:1]

    def skip_drawing(figure, file, **options):
        if isinstance(file, Path):
            file.touch()

    monkeypatch.setenv("SRL_CACHE_DIR", str(tmp_path / "cache"))  # no other test may get the empty figures
    monkeypatch.setenv("WANDB_MODE", "disabled")
    monkeypatch.setattr(Experiment, "run", run_small)
    monkeypatch.setattr(Figure, "savefig", skip_drawing)
    monkeypatch.setattr(BasicSweeper, "split_arguments", thinned_to(chosen, BasicSweeper.split_arguments))
    return statuses


@pytest.fixture
def fill_in(tmp_path, monkeypatch):
    """Gives a training command the files that the manual leaves to its reader."""
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    (tmp_path / "takes").mkdir()
    np.save(tmp_path / "takes/one.npy", np.random.default_rng(0).integers(256, size=(30, 8, 8), dtype="u1"))
    np.savetxt(tmp_path / "takes.csv", np.arange(30), header="x", comments="")

    def fill(words):
        if "data.id=DATASET_ID" in words:
            monkeypatch.setenv("MINARI_DATASETS_PATH", tempfile.mkdtemp(dir=tmp_path))
            words[words.index("data.id=DATASET_ID")] = f"data.id={write_minari().id}"
        words = [word.replace("DATASET_DIR", str(ROOT / "tests/robots/lerobot/v3_video")) for word in words]
        if any("RUN_DIR" in word for word in words):
            name = "train_agent" if {"resume=RUN_DIR", "data.run=RUN_DIR"} & set(words) else "train_encoder"
            config = compose_config(name, ["encoder=random", *(w for w in words if w.startswith("env"))])
            run = RunFolder(Path(tempfile.mkdtemp(dir=tmp_path)))
            REAL_RUN(Experiment(shrunk(config)), run, Display())
            words = [word.replace("RUN_DIR", str(run.path)) for word in words]
        in_parallel = "-cn" in words or any(word.startswith("hydra/launcher") for word in words)
        words = [word for word in words if not re.match(r"\+?hydra[./]launcher", word)]
        if "search" in words or "hydra/sweeper=optuna" in words:
            words.append("hydra.sweeper.n_trials=1")
        return words + ["hydra/launcher=basic"] * in_parallel

    return fill


@pytest.fixture
def follow(page, call, finished, fill_in, monkeypatch):
    """Gives the page's commands. Outside the tutorial, those that do not train only parse their words."""
    parse = argparse.ArgumentParser.parse_args

    def parse_only(parser):
        parse(parser)
        raise Checked

    def run():
        for program, *words in commands(page):
            entry = ENTRIES[program]
            with monkeypatch.context() as patch, contextlib.suppress(Checked):
                if trains := entry.startswith("train_"):
                    words, before = fill_in(words), len(finished)
                elif page != TUTORIAL:
                    patch.setattr(argparse.ArgumentParser, "parse_args", parse_only)
                result = call(*words, entry=entry)
                assert not result.returncode, result
                assert not trains or "--cfg" in words or set(finished[before:]) == {"finished"}, result

    return run


@pytest.mark.usefixtures("tiny_hub")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != TUTORIAL and any(commands(page))], ids=lambda page: page.name
)
def test_a_pages_commands_work(page, follow):
    follow()
    for code in blocks(page, "python"):
        compile(code, page.name, "exec")


@pytest.mark.parametrize("page", [TUTORIAL], ids=lambda page: page.name)
def test_the_tutorial_leads_from_an_objective_to_a_table(page, follow, tmp_path):
    shown = [*blocks(page, "python"), *blocks(page, "yaml")]
    files = ("displacement.py", "objective/displacement.yaml", "encoder/displacement.yaml")
    for code, name in zip(shown, files, strict=True):
        assert (EXAMPLES / name).read_text(encoding="utf-8").endswith(code)
    follow()
    text = page.read_text(encoding="utf-8")
    named = set(re.findall(r"(?:table|figure)-[\w-]+\.(?:tex|pdf)", text))
    assert named <= {path.name for path in (tmp_path / "outputs/paper/report_files").iterdir()}
    table = (tmp_path / re.search(r"\\input\{(.*)\}", text)[1]).read_text(encoding="utf-8")
    rows = re.findall(r"^(\w+) & .*\d", table.partition("midrule")[2], re.MULTILINE)
    assert sorted(rows) == ["displacement", "inverse", "priors"]
    assert "n=2" in table


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_linked_files_and_named_scripts_exist(page):
    text = page.read_text(encoding="utf-8")
    links = [page.parent / link for link in re.findall(r"\]\((?!https?:)([^)#]+)", text)]
    scripts = [ROOT / script for script in re.findall(r"python ([\w/]+\.py)", text)]
    assert [path for path in links + scripts if not path.exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_linked_sections_exist(page):
    for file, section in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text(encoding="utf-8")):
        headings = re.findall(
            r"^#+ (.*)", (page.parent / (file or page.name)).read_text(encoding="utf-8"), re.MULTILINE
        )
        assert section in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
