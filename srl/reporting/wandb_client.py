"""Loads wandb, and keeps a failing server from holding up a command."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import psutil

from srl.core.errors import UserError
from srl.runs.interrupts import stop_requested

START_SECONDS, FINISH_SECONDS = 10.0, 30.0
SECONDS_AFTER_SIGNAL = 5.0
OUTAGE_SECONDS = 600  # for which a sweep's jobs leave a failing server alone

_outage_file: ContextVar[Path | None] = ContextVar("outage_file", default=None)


def import_wandb(mode: str) -> tuple[Any, str]:
    """wandb, and the mode that `auto` comes to. Its telemetry heeds the environment, not `init`."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("WANDB_SILENT", "true")
    if mode == "auto":
        mode = os.environ.get("WANDB_MODE", mode)
    if mode != "auto":
        os.environ["WANDB_MODE"] = mode
    import wandb

    if mode in ("auto", "online"):
        wanted, mode = mode, "online" if wandb.login(prompt=False, verify=False) else "offline"
        if wanted == "online" != mode:
            print("W&B has no login, so this run is kept offline. Run `wandb login`.", file=sys.stderr)
        os.environ["WANDB_MODE"] = mode
    return wandb, mode


def logged_in_wandb() -> Any:
    """wandb, for work that needs the server."""
    wandb, mode = import_wandb("auto")
    if mode != "online":
        raise UserError("W&B has no login, or is set offline. Run `wandb login`, and unset WANDB_MODE.")
    return wandb


def start_seconds() -> float:
    return float(os.environ.get("WANDB_INIT_TIMEOUT") or START_SECONDS)


def finish_seconds() -> float:
    return float(os.environ.get("WANDB_FINISH_TIMEOUT") or FINISH_SECONDS)


@contextmanager
def within(seconds: float, wandb: Any) -> Iterator[None]:
    """Make wandb's calls fail after `seconds`, or soon after a signal. Some have no timeout of their own."""
    done, overdue = threading.Event(), threading.Event()

    def watch(deadline: float) -> None:
        while not done.wait(0.1):
            if stop_requested():
                deadline = min(deadline, time.monotonic() + SECONDS_AFTER_SIGNAL)
            if time.monotonic() > deadline:
                overdue.set()
                _kill_service()

    started = time.monotonic()
    watcher = threading.Thread(target=watch, args=[started + seconds], daemon=True)
    watcher.start()
    try:
        yield
    except Exception:
        if not overdue.is_set():
            raise
    except BaseException:
        reset(wandb)  # or Python would wait for the server at exit
        raise
    finally:
        done.set()
        watcher.join()
    if overdue.is_set():
        raise TimeoutError(f"no answer in {time.monotonic() - started:.0f} s")


def _kill_service() -> None:
    """wandb uploads from a child of this process, and each of its calls waits on that child."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.name() == "wandb-core":
                child.kill()


def reset(wandb: Any, online: bool = True) -> None:
    """Drop any open run without waiting for the server, so that the next `init` starts afresh."""
    if online:
        _kill_service()
    with suppress(Exception):
        wandb.finish(exit_code=1)  # even if this fails, it stops the run's threads
    with suppress(Exception, SystemExit):  # it exits with the service's own code
        wandb.teardown(exit_code=1)


def check_upload(log: Path) -> None:
    """When the server refuses a run's rows, wandb stops sending them, and says so only in its log."""
    if "filestream: fatal error" in log.read_text(encoding="utf-8", errors="replace"):
        raise ConnectionError("the server refused the run's data")


@contextmanager
def sharing_outages(file: Path) -> Iterator[None]:
    """Runs that share this file learn from each other that the server is down, on whatever machine."""
    with _outage_file.set(file):
        yield


def note_outage() -> None:
    if file := _outage_file.get():
        with suppress(OSError):
            file.touch()


def outage_known() -> bool:
    file = _outage_file.get()
    return file is not None and file.exists() and time.time() - file.stat().st_mtime < OUTAGE_SECONDS
