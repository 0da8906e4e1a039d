import hashlib
import json
import select
import shutil
import socket
import sys
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import torch
from huggingface_hub import close_session, constants
from safetensors.torch import load_file, save_file
from sklearn.decomposition import PCA
from tiny_models import COMMIT, DESIGNS, DEVIATION, MEAN, put_in_cache, save_model

from srl.core.errors import IncompatibleError, UserError
from srl.core.observations import ObservationSpec
from srl.data.steps import Episodes
from srl.encoders.files import encoder_content, load_encoder, save_encoder
from srl.encoders.pretrained.backbone import FAMILIES
from srl.encoders.pretrained.encoder import Pretrained
from srl.reporting import encoder_figures

SPEC = ObservationSpec((64, 64, 3))
FRAMES = np.random.default_rng(0).integers(256, size=(40, *SPEC.frame_shape), dtype=np.uint8)


@pytest.fixture
def folder(tmp_path):
    save_model(tmp_path / "model")
    return tmp_path / "model"


def build(model, spec=SPEC, **options):
    return Pretrained(spec, str(model), **{"size": 64, "features": None} | options)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def one_line(text):
    return pytest.raises(UserError, match=rf"^[^\n]*{text}[^\n]*$")


@pytest.mark.parametrize("family", FAMILIES)
def test_features_are_the_models_own_on_its_own_normalisation(family, tmp_path, capfd):
    whole = save_model(tmp_path, family, max_shard_size="5KB" if family == "resnet" else "1GB")
    network = whole.vision_model if "vision_config" in DESIGNS[family][1] else whole.base_model
    pixels = torch.tensor((FRAMES / 255 - MEAN) / DEVIATION).float().permute(0, 3, 1, 2)
    options = {"interpolate_pos_encoding": True} if family in ("vit", "clip", "siglip") else {}
    with torch.no_grad():
        output = network(pixel_values=pixels, **options)
    last = output.last_hidden_state.numpy()
    if last.ndim == 3:
        skipped = {"siglip": 0, "dinov2_with_registers": 4}.get(family, 1)
        last = last[:, skipped:].reshape(40, 8, 8, 8).transpose(0, 3, 1, 2)
    half = last.shape[-1] // 2
    quarters = last.reshape(40, 8, 2, half, 2, half).mean(axis=(3, 5)).reshape(40, -1)
    pooled = output.last_hidden_state[:, 0] if family == "vit" else output.pooler_output.flatten(1)
    capfd.readouterr()
    assert build(tmp_path, grid=2).encode(FRAMES) == pytest.approx(quarters, abs=1e-4)
    assert build(tmp_path, output="pooled").encode(FRAMES) == pytest.approx(pooled.numpy(), abs=1e-4)
    assert capfd.readouterr() == ("", "")


def test_the_reduction_is_pca_and_its_file_holds_no_weights_of_the_model(folder, tmp_path):
    encoder = build(folder, features=3)
    encoder.fit(Episodes(FRAMES, np.ones(40, bool)))
    features, expected = encoder.encode(FRAMES), PCA(3).fit_transform(build(folder).encode(FRAMES))
    assert np.abs(features) == pytest.approx(np.abs(expected), abs=1e-3)
    assert encoder_content(encoder)["weights"].keys() == {"mean", "components"}
    save_encoder(encoder, tmp_path / "encoder.pt")
    assert (load_encoder(tmp_path / "encoder.pt").train().encode(FRAMES) == features).all()


@pytest.mark.parametrize("shape", [(1, 2, 1), (10, 10, 1), (37, 53, 3), (210, 160, 3)])
def test_a_frames_features_do_not_depend_on_its_batch(folder, shape):
    random = np.random.default_rng(0)
    frames = random.integers(256, size=(5, *shape), dtype=np.uint8)[random.integers(5, size=12)]
    encoder = build(folder, ObservationSpec(shape), size=300)  # two frames at a time
    alone = np.vstack([encoder.encode(frame[None]) for frame in frames])
    assert encoder.encode(frames) == pytest.approx(alone, abs=1e-4)


def test_grey_is_rgb_of_equal_channels_and_no_edge_is_cropped(tmp_path):
    save_model(tmp_path, "dinov2")
    grey = np.zeros((3, 70, 70, 1), np.uint8)
    grey[1, 0, 0] = grey[2, -1, -1] = 255
    features = build(tmp_path, ObservationSpec((70, 70, 1)), size=70).encode(grey)
    assert (np.abs(features[1:] - features[0]).max(axis=1) > 1e-3).all()
    coloured = build(tmp_path, ObservationSpec((70, 70, 3)), size=70).encode(grey.repeat(3, axis=3))
    assert coloured == pytest.approx(features, abs=1e-4)


def test_a_run_records_the_revision_and_never_mixes_two(train, folder, monkeypatch):
    monkeypatch.setattr(encoder_figures, "save_encoder_figures", lambda *_: None)
    monkeypatch.chdir(folder.parent)
    overrides = ["encoder=pretrained", "encoder.model=model", "encoder.size=32"]
    run = partial(train, *overrides, config="train_encoder")
    (first, kept), (again, _) = run(), run()
    assert again["encoder/cached"] and first["probe/r2/agent_x"] > 0.9
    assert kept.record()["inputs"] == [None, first["encoder/revision"]]
    monkeypatch.chdir(folder)
    assert load_encoder(kept.path).revision == first["encoder/revision"]
    monkeypatch.chdir(folder.parent)
    save_model(folder, seed=1)
    changed, _ = run()
    assert not changed["encoder/cached"] and changed["encoder/revision"] != first["encoder/revision"]
    with one_line(f"not {first['encoder/revision']}"):
        load_encoder(kept.path)
    shutil.rmtree(folder)
    with one_line("is no folder"):
        load_encoder(kept.path)


def test_an_encoder_keeps_its_commit_when_the_main_branch_moves(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    put_in_cache(tmp_path, "lab/net", "resnet")
    save_encoder(old := build("lab/net"), tmp_path / "encoder.pt")
    put_in_cache(tmp_path, "lab/net", "resnet", "a" * 40, seed=1)
    new, loaded = build("lab/net"), load_encoder(tmp_path / "encoder.pt")
    assert (new.revision, loaded.revision) == ("a" * 40, COMMIT)
    assert (loaded.encode(FRAMES) == old.encode(FRAMES)).all()
    assert (new.encode(FRAMES) != old.encode(FRAMES)).any()


def test_only_safetensors_load_and_a_models_own_code_never_runs(folder, tmp_path):
    expected, marker = build(folder).encode(FRAMES), tmp_path / "ran"
    (folder / "own.py").write_text(f"open({str(marker)!r}, 'w')")
    zeros = {name: 0 * tensor for name, tensor in load_file(folder / "model.safetensors").items()}
    for name in ("pytorch_model.bin", "adapter_model.bin"):
        torch.save(zeros, folder / name)
    edit(
        folder / "config.json",
        auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"},
        transformers_weights="adapter_model.bin",
        attn_implementation="lab/kernel",
    )
    assert (build(folder).encode(FRAMES) == expected).all()
    edit(folder / "config.json", model_type="own")
    with one_line("own code never runs"):
        build(folder)
    (folder / "model.safetensors").unlink()
    with one_line("has no model.safetensors"):
        build(folder)
    assert not marker.exists()


def cut(path):
    path.write_bytes(path.read_bytes()[:-20])


def drop_a_layer(path):
    save_file({name: tensor for name, tensor in load_file(path).items() if "embedder" not in name}, path)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("config.json", cut, "is damaged"),
        ("config.json", partial(edit, embedding_size=4), "do not fit"),
        ("config.json", partial(edit, depths="deep"), "is damaged"),
        ("model.safetensors", cut, "is damaged"),
        ("model.safetensors", drop_a_layer, "do not fit"),
        ("preprocessor_config.json", partial(edit, image_std=None), "image_mean and image_std"),
        ("preprocessor_config.json", partial(edit, image_std=[0, 1, 1]), "image_mean and image_std"),
        ("preprocessor_config.json", partial(edit, image_mean=float("nan")), "image_mean and image_std"),
        ("preprocessor_config.json", lambda path: path.unlink(), "its normalisation"),
    ],
)
def test_a_damaged_model_gets_one_line(folder, name, damage, message):
    damage(folder / name)
    with one_line(message):
        build(folder)


def test_bad_keys_and_a_missing_extra_get_one_line(folder, monkeypatch):
    for key, value in {"output": "mean", "size": 5000, "grid": 0, "features": 0, "revision": 7}.items():
        with one_line(f"encoder.{key}"):
            build(folder, **{key: value})
    with pytest.raises(IncompatibleError, match="4 channels"):
        build(folder, ObservationSpec((8, 8, 4)))
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(IncompatibleError, match=r"pip install 'srl-lab\[pretrained\]'"):
        build(folder)


def confine_to(address, monkeypatch):
    """Any other connection fails the test before its host is looked up. No `except Exception` hides that."""
    resolve = socket.getaddrinfo

    def resolve_or_fail(host, port, *arguments, **options):
        if (host, port) != address:
            pytest.fail(f"A request left the test's Hub, for {host}:{port}.")
        return resolve(host, port, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_or_fail)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)  # its sockets are not Python's
    monkeypatch.setenv("no_proxy", "*")
    close_session()  # an open connection needs no look-up


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    """A Hub on loopback, which has `folder` as lab/net and lists what it is `asked`."""
    (folder / "pytorch_model.bin").write_bytes(b"pickle")
    files = {path.name: path.read_bytes() for path in folder.iterdir()}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(path := self.path.partition("?")[0])
            status, body = 200, json.dumps({"id": "lab/net", "sha": COMMIT}).encode()
            if "lab/net" not in path:
                status = 404
            elif "/tree/" in path:
                tree = [{"type": "file", "path": n, "size": len(b), "oid": "0"} for n, b in files.items()]
                body = json.dumps(tree).encode()
            elif "/resolve/" in path:
                body = files[path.rpartition("/")[2]]
            self.send_response(status)
            headers = {"Content-Length": len(body), "ETag": hashlib.sha256(body).hexdigest()}
            headers |= {"X-Repo-Commit": COMMIT} if status == 200 else {"X-Error-Code": "RepoNotFound"}
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, address = [], f"http://127.0.0.1:{server.server_port}"
        confine_to(server.server_address, monkeypatch)
        settings = {
            "ENDPOINT": address,
            # Files' addresses come from this template, which took in the real ENDPOINT on import.
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
            "HF_HUB_ETAG_TIMEOUT": constants.DEFAULT_ETAG_TIMEOUT,
            "HF_HUB_OFFLINE": False,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
        close_session()


def test_no_request_leaves_the_tests_hub(hub, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        elsewhere = f"http://127.0.0.1:{other.getsockname()[1]}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", elsewhere + "/{filename}")
        with pytest.raises(pytest.fail.Exception, match="left the test's Hub"):
            build("lab/net")
        assert hub.asked and not select.select([other], [], [], 0)[0]


def test_a_download_shows_progress_takes_no_pickle_and_happens_once(hub, folder, capfd):
    capfd.readouterr()
    encoder = build("lab/net")
    assert "100%" in capfd.readouterr().err
    assert encoder.revision == COMMIT and (encoder.encode(FRAMES) == build(folder).encode(FRAMES)).all()
    fetched = {path.rpartition("/")[2] for path in hub.asked if "/resolve/" in path}
    assert fetched == {"config.json", "preprocessor_config.json", "model.safetensors"}
    hub.asked.clear()
    build("lab/net")
    assert not hub.asked and capfd.readouterr() == ("", "")


def test_a_missing_model_or_network_gets_one_line(hub, call, monkeypatch):
    def error_of(model):
        result = call("encoder=pretrained", f"encoder.model={model}", entry="train_encoder")
        assert result.returncode == 2 and result.stderr.count("\n") == 1, result
        return result.stderr

    assert "neither a folder nor a model" in error_of("lab/typo")
    assert "neither a folder nor a model" in error_of("models/of/mine")
    assert "is no folder" in error_of("./typo")
    monkeypatch.setattr(hub, "finish_request", lambda *_: None)  # it hangs up
    assert "could not be downloaded" in error_of("lab/net")
