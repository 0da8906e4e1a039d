"""A frozen network of transformers, from normalised images to a map of features."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from types import ModuleType
from typing import Any, NamedTuple, Self

import torch

from srl.core import checks
from srl.core.errors import IncompatibleError, UserError
from srl.encoders.pretrained.model_files import CONFIG, PREPROCESSOR, ModelFiles, weight_files


class Family(NamedTuple):
    network: str  # its class in transformers
    build: tuple[tuple[str, bool], ...] = ()
    call: tuple[tuple[str, bool], ...] = ()


ANY_SIZE = (("interpolate_pos_encoding", True),)
# By `model_type`. Only these are known to keep their patches in order: MAE, for one, shuffles them.
FAMILIES = {
    "resnet": Family("ResNetModel"),
    "convnext": Family("ConvNextModel"),
    "dinov2": Family("Dinov2Model"),
    "dinov2_with_registers": Family("Dinov2WithRegistersModel"),
    "vit": Family("ViTModel", (("add_pooling_layer", False),), ANY_SIZE),  # checkpoints lack that layer
    "clip": Family("CLIPVisionModel", call=ANY_SIZE),
    "siglip": Family("SiglipVisionModel", call=ANY_SIZE),
}


def import_transformers() -> ModuleType:
    try:
        import transformers
    except ModuleNotFoundError as error:  # a sweep over every encoder goes on without this one
        raise IncompatibleError(
            "encoder=pretrained needs its extra. Run pip install 'srl-lab[pretrained]'."
        ) from error
    return transformers


class Backbone:
    """No `nn.Module`, so that its weights stay out of an encoder's file and copies, and never train."""

    def __init__(self, files: ModelFiles) -> None:
        settings = files.settings(CONFIG)
        kind = str(settings.get("model_type")).removesuffix("_vision_model")
        if kind not in FAMILIES:
            raise UserError(
                f"encoder.model={files.model} has the model_type {settings.get('model_type')}, "
                f"and a model's own code never runs. Choices: {', '.join(FAMILIES)}."
            )
        self.family = FAMILIES[kind]
        size = sum(path.stat().st_size for path in weight_files(files.folder))
        checks.fits_in_memory(f"Loading {files.model}", 2 * size, "Choose a smaller encoder.model.")
        self.gain, self.shift = _normalisation(files)
        self.network = _load_network(files, self.family, settings.get("vision_config", settings))
        self.convolves = kind in ("resnet", "convnext")
        self.stride = 32 if kind == "convnext" else 1 if self.convolves else self.network.config.patch_size

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __call__(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The last layer as (batch, channels, rows, columns), and the pooled output as (batch, channels).

        `pixels` are (batch, 1 or 3, side, side), from 0 to 255, and the side is a multiple of `stride`.
        """
        if self.network.device != pixels.device:
            self.network.to(pixels.device)
        normalised = torch.addcmul(self.shift.to(pixels.device), pixels, self.gain.to(pixels.device))
        output = self.network(pixel_values=normalised, return_dict=True, **dict(self.family.call))
        last = output.last_hidden_state
        pooled = last[:, 0] if output.pooler_output is None else output.pooler_output.flatten(1)
        if self.convolves:
            return last, pooled
        side = pixels.shape[-1] // self.stride  # the class token and any registers come before the patches
        return last[:, -side * side :].mT.unflatten(2, (side, side)), pooled


load_backbone = lru_cache(maxsize=1)(Backbone)  # a run builds its encoder several times


def _normalisation(files: ModelFiles) -> tuple[torch.Tensor, torch.Tensor]:
    """As pixels × gain + shift. The library's image processors would crop the frame's edges away."""
    settings = files.settings(PREPROCESSOR)
    scale = settings.get("rescale_factor", 1 / 255) if settings.get("do_rescale", True) else 1
    if not settings.get("do_normalize", True):
        settings |= {"image_mean": 0, "image_std": 1}
    with suppress(KeyError, TypeError, ValueError, RuntimeError):
        mean, deviation = (
            torch.tensor(settings[key], dtype=torch.float32).expand(3)[:, None, None]
            for key in ("image_mean", "image_std")
        )
        gain, shift = scale / deviation, -mean / deviation
        if gain.all() and (gain + shift).isfinite().all():
            return gain, shift
    raise UserError(
        f"{files.folder / PREPROCESSOR} needs image_mean and image_std, of three finite numbers each, "
        "and no image_std of 0."
    )


def _load_network(files: ModelFiles, family: Family, settings: dict[str, Any]) -> Any:
    """transformers gets tensors and an architecture, and no file.

    A config's other keys can name a pickle, a module, or an attention kernel to fetch from the Hub.
    """
    from safetensors.torch import load

    kind = getattr(import_transformers(), family.network)
    architecture = kind.config_class().to_diff_dict().keys() - {"model_type"}
    try:
        with _quietly():
            network, report = kind.from_pretrained(
                None,
                config=kind.config_class(**{key: settings[key] for key in architecture & settings.keys()}),
                state_dict={
                    name: tensor
                    for path in weight_files(files.folder)
                    for name, tensor in load(path.read_bytes()).items()
                },
                dtype=torch.float32,
                ignore_mismatched_sizes=True,  # they are refused below, by name
                output_loading_info=True,
                **dict(family.build),
            )
    except Exception as error:  # safetensors and each config class raise their own kinds
        cause = " ".join(str(error).split()).rstrip(".")
        raise UserError(f"The model in {files.folder} is damaged: {cause}. Restore its files.") from error
    unfilled = {*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])}
    for name in sorted(name for name in unfilled if not name.endswith("num_batches_tracked")):
        raise UserError(f"The weights in {files.folder} do not fit its {CONFIG}, at {name}. Restore them.")
    if (channels := network.config.num_channels) != 3:
        raise UserError(f"encoder.model={files.model} has num_channels={channels}. Choose a model of RGB.")
    # The frames' layout. In another, each call would reorder every convolution's weights.
    return network.to(memory_format=torch.channels_last).requires_grad_(False).eval()


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers would draw a bar, and list the classifier's weights that a backbone leaves out."""
    logging = import_transformers().logging
    verbosity, hook = logging.get_verbosity(), logging.set_tqdm_hook(_without_bar)
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


def _without_bar(factory: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return factory(*arguments, **options | {"disable": True})
