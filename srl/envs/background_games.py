"""Games that another process steps while the agent learns."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
import numpy as np

from srl.core.observations import Channel
from srl.envs.games import EnvFactory, Games, Round

# Terminals and Slurm signal every process of a job, and the parent needs this one until it has saved.
BLOCKED = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)


def _portable(error: BaseException) -> BaseException:
    """The error with its traceback, as something that the parent can unpickle and raise."""
    trace = "".join(traceback.format_exception(error))
    try:
        error = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = RuntimeError(repr(error))
    error.add_note(f"In the process that steps the games:\n{trace}")
    return error


def serve(descriptor: int) -> None:
    """The other process. It ends when the parent closes the connection, or dies."""
    connection = Connection(descriptor)
    with suppress(EOFError, ConnectionError):
        arguments, games = connection.recv_bytes(), None
        while True:
            actions = connection.recv()
            try:
                games = games or Games(*pickle.loads(arguments))
                games.send(actions)
                played = games.receive()
            except (Exception, SystemExit) as error:
                connection.send_bytes(cloudpickle.dumps(_portable(error)))
            else:
                connection.send(played)


def _start_server(connection: Connection) -> subprocess.Popen[bytes]:
    """A plain subprocess: `multiprocessing` can start none in a joblib worker, or in a pool's."""
    code = f"from {__name__} import serve; serve({connection.fileno()})"
    before = signal.pthread_sigmask(signal.SIG_BLOCK, BLOCKED)  # the child inherits the mask
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-c", code],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            pass_fds=[connection.fileno()],
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class BackgroundGames(Games):
    """The same rounds, most of them played by another process between `send` and `receive`.

    A thread would not do, because the Atari emulator holds Python's lock. For envs with no snapshots.
    """

    def __init__(self, make_env: EnvFactory, count: int, seed: int, channel: Channel) -> None:
        here = count // 8  # a small learner finishes before the other process does
        self.connection, theirs = multiprocessing.Pipe()
        with theirs:
            self.process = _start_server(theirs)
        with suppress(ConnectionError):  # `receive` says why
            self.connection.send_bytes(cloudpickle.dumps((make_env, count - here, seed, channel, here)))
        super().__init__(make_env, here, seed, channel)
        self.count = count

    def send(self, actions: np.ndarray) -> None:
        with suppress(ConnectionError):
            self.connection.send(actions[len(self.envs) :])
        super().send(actions[: len(self.envs)])

    def receive(self) -> Round:
        if not self.envs:
            return self._their_round()
        pairs: Any = zip(super().receive(), self._their_round(), strict=True)
        return Round._make(a + b if isinstance(a, list) else np.concatenate([a, b]) for a, b in pairs)

    def close(self) -> None:
        self.connection.close()
        self.process.wait()
        super().close()

    def _their_round(self) -> Round:
        try:
            answer = self.connection.recv()
        except EOFError, OSError:
            raise ChildProcessError(
                f"The process that steps the games ended with exit code {self.process.wait()}. "
                "With OMP_NUM_THREADS=1 they step in the main process."
            ) from None
        if isinstance(answer, BaseException):
            raise answer
        return answer
