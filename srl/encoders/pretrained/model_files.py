"""Finds a model's files, in a folder or on the Hugging Face Hub, and names their revision."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from srl.core.errors import UserError
from srl.data.digests import content_digest

CONFIG, PREPROCESSOR = "config.json", "preprocessor_config.json"
WEIGHTS = ("model.safetensors", "model-*-of-*.safetensors")
REMEDIES = {
    CONFIG: "Name a model in the format of transformers, as save_pretrained writes it.",
    PREPROCESSOR: "That holds its normalisation. Save its image processor there too.",
    WEIGHTS[0]: "Other formats can run code, and do not load. Save it again with save_pretrained.",
}


@dataclass(frozen=True)
class ModelFiles:
    model: str  # its name on the Hub, or its absolute path
    revision: str  # its commit on the Hub, or a hash of the files
    folder: Path

    def settings(self, name: str) -> dict[str, Any]:
        with suppress(ValueError):
            if isinstance(settings := json.loads((self.folder / name).read_bytes()), dict):
                return settings
        raise UserError(f"{self.folder / name} is damaged: it holds no valid JSON object. Restore it.")


def find_model(model: str, revision: str | None) -> ModelFiles:
    """A folder of that name comes before the Hub."""
    if not isinstance(model, str) or not model:
        raise UserError(f"encoder.model must be a name on the Hugging Face Hub or a folder, not {model!r}.")
    if not isinstance(revision, str | None):
        raise UserError(f"encoder.revision must be text. Quote it: encoder.revision=\\'{revision}\\'.")
    path = Path(model).expanduser()
    is_local = path.exists() or path.is_absolute() or model.startswith(".")
    if is_local and not path.is_dir():
        raise UserError(f"encoder.model={model} is no folder. Name a model's folder, or put it back there.")
    folder = path.resolve() if is_local else _snapshot(model, revision)
    for name in _missing(folder):
        raise UserError(f"encoder.model={model} has no {name}. {REMEDIES[name]}")
    if not is_local:
        return ModelFiles(model, folder.name, folder)
    found = content_digest([folder / CONFIG, folder / PREPROCESSOR, *weight_files(folder)])
    if revision not in (None, found):
        raise UserError(
            f"{folder} holds revision {found} of its model, not {revision}. "
            "Restore its files, or fit a new encoder with no encoder.revision."
        )
    return ModelFiles(str(folder), found, folder)


def weight_files(folder: Path) -> list[Path]:
    whole, shards = (sorted(folder.glob(pattern)) for pattern in WEIGHTS)
    return whole or shards


def _missing(folder: Path) -> list[str]:
    absent = [name for name in (CONFIG, PREPROCESSOR) if not (folder / name).is_file()]
    return absent + [WEIGHTS[0]] * (not weight_files(folder))


def _snapshot(model: str, revision: str | None) -> Path:
    """The Hub is asked only for what its cache lacks, so that all the jobs of a sweep get one revision."""
    from huggingface_hub import errors, snapshot_download

    def fetch(**options: Any) -> Path:
        wanted = [CONFIG, PREPROCESSOR, *WEIGHTS]
        return Path(snapshot_download(model, revision=revision, allow_patterns=wanted, **options))

    try:
        with suppress(FileNotFoundError):
            if not _missing(cached := fetch(local_files_only=True)):
                return cached
        return fetch()
    except errors.GatedRepoError as error:
        raise UserError(
            f"encoder.model={model} is gated. Ask for access on its page, and run hf auth login."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise UserError(f"{model} has no revision {revision}. Check encoder.revision.") from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise UserError(
            f"encoder.model={model} is neither a folder nor a model on the Hugging Face Hub. "
            "Check the name, or for a private model run hf auth login."
        ) from error
    except Exception as error:  # each of the Hub's transports has errors of its own
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise UserError(
            f"encoder.model={model} could not be downloaded: {cause}. "
            "Check the name and the network, or give a folder that holds the model."
        ) from error
