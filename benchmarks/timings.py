"""Time every command and API call on a small and a ten times larger input, with peak memory.

    python benchmarks/timings.py               # all, and rewrite the table in docs/performance.md
    python benchmarks/timings.py --peers       # also the benchmarks against other libraries
    python benchmarks/timings.py --only pca    # print the cases that match, and write nothing

Each case is forked from a process that has done its imports, so start-up is timed apart. Linux only.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # thread pools do not survive a fork

import argparse
import contextlib
import io
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from cases import Work, cases, nothing, report, series, train
from robot_datasets import forked

from srl.core.errors import UserError
from srl.core.files import write_text
from srl.encoders.pretrained.model_files import find_model
from srl.experiments.config import compose_config

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "performance.md"
PEERS = ("sarsa.py", "sfa.py", "dqn.py")
SCALES = (1, 10)


def measure(prepare: Callable[[int], Work], size: int) -> tuple[float, float]:
    """Seconds, and this process's peak memory in MB."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        work = prepare(size)
        started = time.perf_counter()
        work()
        return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def warm_up() -> None:
    """Load the lazy imports, the compiled kernels and the fonts that most cases need, and fetch the model."""
    for encoder in ("sfa", "objects agent=dqn", "pixels", "ae encoder.steps=2"):
        overrides = f"encoder={encoder} env=nav20 data.frames=50 budget.steps=50 figures.clip_steps=2"
        measure(lambda _, line=overrides: train(*line.split()), 0)
    with contextlib.suppress(ImportError, UserError):  # its own cases say so, if the model cannot be had
        find_model(compose_config(overrides=["encoder=pretrained"])["encoder"]["model"], None)
    measure(report, 1)
    measure(series, 100)


def case_table(only: str) -> Iterator[str]:
    warm_up()
    _, least = forked(measure, nothing, 0)
    yield f"One thread and an empty cache. A case that does nothing peaks at {least:,.0f} MB."
    yield ""
    yield "| case | small input | seconds | at 10× | growth | peak MB | at 10× |"
    yield "|---|---|---|---|---|---|---|"
    with tempfile.TemporaryDirectory() as kept:
        for case in (case for case in cases(Path(kept)) if re.search(only, case.name)):
            try:
                (small, least), (large, most) = (
                    forked(measure, case.prepare, case.size * scale) for scale in SCALES
                )
                cells = f"{small:.3f} | {large:.3f} | {large / small:.1f}× | {least:,.0f} | {most:,.0f}"
            except (Exception, SystemExit) as error:  # the other cases still deserve their rows
                print(f"{case.name}: {error!r}", file=sys.stderr)
                cells = "failed | | | |"
            yield f"| {case.name} | {case.size:,} {case.unit} | {cells} |"


def start_up(code: str, *arguments: str) -> tuple[float, float]:
    """Seconds until a fresh process first writes or ends, and its peak memory in MB by then."""
    started = time.perf_counter()
    line = [sys.executable, "-u", "-c", f"try: {code}\nfinally: print(); input()", *arguments]
    with tempfile.TemporaryDirectory() as folder:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(line, cwd=folder, **pipes) as process:
            process.stdout.readline()
            seconds = time.perf_counter() - started
            status = Path(f"/proc/{process.pid}/status").read_text()  # its rusage would start from ours
            process.kill()
    return seconds, int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def start_up_table(only: str) -> Iterator[str]:
    trainer = "import srl.cli; srl.cli.train_agent()"
    starts = {
        "`import lightning`, for scale": ["import lightning"],
        "`train_agent.py --help`": [trainer, "--help"],
        "`train_agent.py encoder=typo`": [trainer, "encoder=typo"],
        "imports of `train_agent.py`, `train_encoder.py` and `srl-play`": [
            "import srl.experiments.experiment"
        ],
        "imports of `srl-report`": ["import srl.reporting.report"],
        "`srl-designer`, until it serves": ["import srl.cli; srl.cli.designer()", "--port=0"],
        "`import srl`": ["import srl"],
        "`from srl import SFA`": ["from srl import SFA"],
        "`from srl import load_encoder`": ["from srl import load_encoder"],
    }
    yield "| start-up, in a fresh process | seconds | peak MB |"
    yield "|---|---|---|"
    for name in (name for name in starts if re.search(only, name)):
        yield "| {} | {:.2f} | {:,.0f} |".format(name, *start_up(*starts[name]))


def peer_lines() -> Iterator[str]:
    every_core = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    yield "```text"
    for script in PEERS:
        yield f"$ python benchmarks/{script}"
        output = subprocess.check_output([sys.executable, HERE / script], env=every_core, text=True)
        yield from output.strip().splitlines()
    yield "```"


def with_block(page: str, name: str, lines: list[str]) -> str:
    """The page with these lines between its two markers, which are added at its end if it has none."""
    start, end = f"<!-- {name}: start -->", f"<!-- {name}: end -->"
    before, _, rest = page.partition(start)
    return "\n".join([before.rstrip(), "", start, *lines, end]) + (rest.partition(end)[2] or "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", metavar="REGEX")
    parser.add_argument("--peers", action="store_true", help="needs the `benchmarks` extra")
    arguments = parser.parse_args()
    blocks = {"start-up": start_up_table(arguments.only), "timings": case_table(arguments.only)}
    failed = False
    for name, block in (blocks | ({"peers": peer_lines()} if arguments.peers else {})).items():
        lines = []
        for line in block:
            print(line, flush=True)
            lines.append(line)
            failed |= "| failed |" in line
        if not arguments.only:
            write_text(PAGE, with_block(PAGE.read_text(encoding="utf-8"), name, lines))
    sys.exit("Some cases failed." if failed else 0)


if __name__ == "__main__":
    main()
