"""Checks a sweep's keys against its jobs. Hydra would check them against the default options first."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import hydra._internal.hydra as hydra_main
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import ConfigCompositionException
from hydra.types import RunMode
from omegaconf import DictConfig

from srl.core.errors import UserError
from srl.experiments import mistakes
from srl.experiments.search import Search
from srl.runs.configs import split_override


class _Loader(ConfigLoaderImpl):
    def load_configuration(
        self, config_name: str | None, overrides: list[str], run_mode: RunMode, *args: Any, **kwargs: Any
    ) -> DictConfig:
        self._check_options(overrides)
        config = self._load(config_name, overrides, run_mode, *args, **kwargs)
        if run_mode == RunMode.MULTIRUN:
            Search.of(config, config.hydra.sweeper).check_space(config.hydra)
        return config

    def _load(
        self, config_name: str | None, overrides: list[str], run_mode: RunMode, *args: Any, **kwargs: Any
    ) -> DictConfig:
        """A sweep's own config has the default of each swept group, so it takes only the keys that fit."""
        try:
            return super().load_configuration(config_name, overrides, run_mode, *args, **kwargs)
        except ConfigCompositionException:
            if run_mode != RunMode.MULTIRUN:
                raise
        parsed = OverridesParser.create().parse_overrides(overrides)
        typed = list(zip(overrides, parsed, strict=True))
        others = [word for word, override in typed if not self._sets_a_value(override)]
        config = super().load_configuration(config_name, others, run_mode, *args, **kwargs)
        for override in filter(self._sets_a_value, parsed):
            with suppress(ConfigCompositionException):
                self._apply_overrides_to_config([override], config)
        config.hydra.overrides.task = [word for word, override in typed if not override.is_hydra_override()]
        return config

    def load_sweep_config(self, master_config: DictConfig, sweep_overrides: list[str]) -> DictConfig:
        """Hydra calls this for every job before it starts the first."""
        try:
            return super().load_sweep_config(master_config, sweep_overrides)
        except ConfigCompositionException as error:
            swept = [
                word
                for word in sweep_overrides
                if word not in master_config.hydra.overrides.task
                and self.repository.group_exists(split_override(word)[0])
            ]
            raise UserError(mistakes.explain(error, job=" ".join(swept))) from error

    def _check_options(self, overrides: list[str]) -> None:
        """Hydra has only a traceback for an option that it reads as null or a number."""
        for override in OverridesParser.create().parse_overrides(overrides):
            group = override.key_or_group
            if override.is_delete() or override.is_sweep_override():
                continue
            if not isinstance(override.value(), str | list | dict) and self.repository.group_exists(group):
                none = ", or objective=[] for none" * (group == "objective")
                raise UserError(f"{override.input_line} names no option. Give one that --help lists{none}.")

    def _sets_a_value(self, override: Override) -> bool:
        return not (
            override.is_hydra_override()
            or override.is_sweep_override()
            or self.repository.group_exists(override.key_or_group)
        )


@contextmanager
def checked_by_job() -> Iterator[None]:
    """Goes around Hydra, which has no hook that comes before it composes a sweep's own config."""
    hydra_main.ConfigLoaderImpl = _Loader  # type: ignore[misc]
    try:
        yield
    finally:
        hydra_main.ConfigLoaderImpl = ConfigLoaderImpl  # type: ignore[misc]
