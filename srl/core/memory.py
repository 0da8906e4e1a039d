"""How much more memory this process may take."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from srl.core.errors import UserError

ENV_BYTES, EMULATOR_BYTES = 20e3, 1.5e6  # the Python objects of one env, and an Atari console
MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, for versions 2 and 1: the limit's file, and the use that the kernel cannot reclaim.
CGROUP_FILES = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def available_bytes() -> int:
    """The least that the machine, `ulimit`, and a container's or a Slurm job's cgroups leave."""
    return max(0, min([psutil.virtual_memory().available, *_left_by_ulimits(), *_left_by_cgroups()]))


@contextmanager
def explaining_shortage() -> Iterator[None]:
    """For what no estimate foresaw, such as another program's growth. torch raises a RuntimeError."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if re.search(r"(CUDA|MPS).* out of memory|CU\w+_ALLOC_FAILED", str(error)):
            raise UserError(
                "The GPU ran out of memory. Run fewer jobs at once, use smaller frames, networks or batches, "
                "or set accelerator=cpu."
            ) from error
        if not isinstance(error, MemoryError) and "can't allocate memory" not in str(error):
            raise
        raise UserError(
            f"The run ran out of memory, with {available_bytes() / 1e9:,.1f} GB free. "
            "Raise its limit, run fewer jobs at once, or use smaller frames, networks or batches."
        ) from error


def _left_by_ulimits() -> Iterator[int]:
    if sys.platform == "linux":  # other systems do not enforce them
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken


def _left_by_cgroups() -> Iterator[int]:
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller in CGROUP_FILES:
            (limit_file, in_use), own = CGROUP_FILES[controller], Path(name.lstrip("/"))
            for folder in (CGROUPS / controller / group for group in (own, *own.parents)):
                with suppress(OSError, ValueError):  # it is hidden from a container, or its limit is "max"
                    counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    yield int((folder / limit_file).read_text()) - int(counts.get(in_use, 0))
