"""The commands. Imports are lazy, so that `--help` and config errors never load torch."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from srl.core.errors import Interrupted, UserError

BAD_INPUT = 2


@contextmanager
def _plain_errors() -> Iterator[None]:
    # Most of a short run is imports, whose objects the collector would walk again and again.
    gc.set_threshold(100_000)
    try:
        yield
    except (UserError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, UserError) else 1)
    except Interrupted as interruption:
        sys.exit(interruption.exit_code)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()


def _run_hydra(config_name: str) -> None:
    import hydra
    from hydra.errors import HydraException
    from omegaconf.errors import OmegaConfBaseException

    from srl.experiments import config, jobs, mistakes, sweeps

    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra raises errors to us, and does not print them
    with _plain_errors():
        try:
            hydra.main(str(config.CONF_DIR), config_name, version_base="1.3")(jobs.run_job)()
        except (HydraException, OmegaConfBaseException) as error:
            raise UserError(mistakes.explain(error)) from error
        sweeps.close_sweep()


def train_agent() -> None:
    _run_hydra("train_agent")


def train_encoder() -> None:
    _run_hydra("train_encoder")
