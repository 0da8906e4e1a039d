"""Vision models of a few thousand random weights, saved as their publishers save the real ones."""

import json

import torch
import transformers

MEAN, DEVIATION = [0.3, 0.5, 0.6], [0.2, 0.4, 0.3]
COMMIT = "c0ffee" + "0" * 34
LAYERS = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
PATCHES = LAYERS | {"patch_size": 8, "image_size": 48}
VIT = PATCHES | {"intermediate_size": 8}
TEXT = LAYERS | {"intermediate_size": 8, "vocab_size": 8, "bos_token_id": 0, "eos_token_id": 1}
DESIGNS = {
    "resnet": (
        "ResNetForImageClassification",
        {"embedding_size": 8, "hidden_sizes": [8, 8], "depths": [1, 1], "layer_type": "basic"},
    ),
    "convnext": ("ConvNextForImageClassification", {"hidden_sizes": [8] * 4, "depths": [1] * 4}),
    "dinov2": ("Dinov2Model", PATCHES | {"layerscale_value": 0.5}),
    "dinov2_with_registers": ("Dinov2WithRegistersModel", PATCHES | {"num_register_tokens": 3}),
    "vit": ("ViTForImageClassification", VIT | {"hidden_act": "relu"}),
    "clip": ("CLIPModel", {"vision_config": VIT, "text_config": TEXT, "projection_dim": 8}),
    "siglip": ("SiglipModel", {"vision_config": VIT, "text_config": TEXT}),
}


def save_model(folder, family="resnet", seed=0, **saving):
    name, design = DESIGNS[family]
    kind = getattr(transformers, name)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        model = kind(kind.config_class(**design)).eval()
    model.save_pretrained(folder, **saving)
    normalisation = {"image_mean": MEAN, "image_std": DEVIATION}
    (folder / "preprocessor_config.json").write_text(json.dumps(normalisation))
    return model


def put_in_cache(cache, name, family, commit=COMMIT, seed=0):
    """As a download of the main branch leaves it."""
    repository = cache / f"models--{name.replace('/', '--')}"
    save_model(repository / "snapshots" / commit, family, seed)
    (repository / "refs").mkdir(exist_ok=True)
    (repository / "refs" / "main").write_text(commit)
