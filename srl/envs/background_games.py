"""Games that other processes step while the agent learns."""

import itertools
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
FEWEST_GAMES_A_PROCESS = 4  # fewer would not repay the messages


def _portable(error: BaseException) -> BaseException:
    """The error with its traceback, as something that the parent can unpickle and raise."""
    trace = "".join(traceback.format_exception(error))
    try:
        error = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = RuntimeError(repr(error))
    error.add_note(f"In the process that steps the envs:\n{trace}")
    return error


def serve(descriptor: int) -> None:
    """The other process. It ends when the parent closes the connection, or dies."""
    connection = Connection(descriptor)
    with suppress(EOFError, ConnectionError):
        arguments, games = connection.recv(), None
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


class _Server:
    """A process that plays some of the games."""

    def __init__(self) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        with theirs:
            self.process = _start_server(theirs)

    def send(self, message: Any) -> None:
        with suppress(ConnectionError):  # `receive` says why
            self.connection.send(message)

    def receive(self) -> Round:
        try:
            answer = self.connection.recv()
        except EOFError, OSError:
            raise ChildProcessError(
                f"A process that steps the envs ended with exit code {self.process.wait()}. "
                "With OMP_NUM_THREADS=1 they step in the main process."
            ) from None
        if isinstance(answer, BaseException):
            raise answer
        return answer


class BackgroundGames(Games):
    """The same rounds, played by other processes between `send` and `receive`. For envs with no snapshots.

    Threads would not do, because the Atari emulator holds Python's lock.
    """

    def __init__(self, make_env: EnvFactory, count: int, seed: int, channel: Channel, cores: int = 2) -> None:
        """One of the `cores` is the learner's."""
        n_servers = max(1, min(cores - 1, count // FEWEST_GAMES_A_PROCESS))
        here = count // 8 if n_servers == 1 else 0  # a small learner finishes before a lone server does
        self._shares = np.array_split(np.arange(here, count), n_servers)
        self.servers = [_Server() for _ in self._shares]
        for server, share in zip(self.servers, self._shares, strict=True):
            server.send(cloudpickle.dumps((make_env, len(share), seed, channel, int(share[0]))))
        super().__init__(make_env, here, seed, channel)
        self.count = count

    def send(self, actions: np.ndarray) -> None:
        for server, share in zip(self.servers, self._shares, strict=True):
            server.send(actions[share])
        super().send(actions[: len(self.envs)])

    def receive(self) -> Round:
        rounds = [super().receive()] if self.envs else []
        rounds += [server.receive() for server in self.servers]
        parts: Any = zip(*rounds, strict=True)
        return Round._make(
            list(itertools.chain(*part)) if isinstance(part[0], list) else np.concatenate(part)
            for part in parts
        )

    def close(self) -> None:
        for server in self.servers:
            server.connection.close()
        for server in self.servers:
            server.process.wait()
        super().close()
