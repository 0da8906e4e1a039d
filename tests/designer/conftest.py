import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from srl.designer.design import Design
from srl.designer.scenes import Game, load_scene

PATIENCE_MS = 120_000
QUIET_BROWSER = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    folder: Path

    def workers(self):
        children = psutil.Process(self.process.pid).children()
        return [child for child in children if "srl.designer.worker" in child.cmdline()]


@pytest.fixture
def server(tmp_path):
    """`srl-designer`, started in a scratch folder. It must print no traceback."""
    environment = {**os.environ, "WANDB_MODE": "disabled", "SRL_CACHE_DIR": str(tmp_path / "cache")}
    line = [sys.executable, "-c", "from srl.cli import designer; designer()", "--port", "0"]
    log = tmp_path / "server.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(
            line, cwd=tmp_path, env=environment, text=True, stdout=subprocess.PIPE, stderr=errors
        ) as process,
    ):
        try:
            address = re.search(r"http\S+", process.stdout.readline())
            assert address, log.read_text()
            yield Server(process, address[0], tmp_path)
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)


@pytest.fixture
def open_tab(browser, server):
    """Opens the page at a laptop's size. No tab may raise an error, or ask another host for anything."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    context.set_default_timeout(PATIENCE_MS)
    requested, errors = [], []
    context.on("request", lambda request: requested.append(request.url))
    context.on("weberror", lambda event: errors.append(event.error))

    def open_tab():
        page = context.new_page()
        page.goto(server.url)
        page.wait_for_function("window.did_handshake")
        return page

    yield open_tab
    context.close()
    assert [url for url in requested if not url.startswith((server.url, "data:", "blob:"))] == []
    assert errors == []


@pytest.fixture(scope="module")
def nav20():
    return Design.suggested(load_scene(Game("nav20")))


@pytest.fixture
def recording(tmp_path):
    """A red bar that drifts across 12×16 frames, and its labels, in a folder with an awkward name."""
    folder = tmp_path / """my <b>clips, "a" it's ${seed}"""
    folder.mkdir()
    x = np.round(7.5 + 7.4 * np.sin(np.arange(400) / 9)).astype(int)
    frames = np.zeros((len(x), 12, 16, 3), np.uint8)
    frames[np.arange(len(x)), :, x, 0] = 255
    np.save(folder / "frames.npy", frames)
    (folder / "labels.csv").write_text("<i>x\n" + "".join(f"{value}\n" for value in x))
    return folder / "frames.npy", folder / "labels.csv"
