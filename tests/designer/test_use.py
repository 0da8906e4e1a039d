"""The page in a real browser at 1280 px, on one server that trains nothing."""

import re
import shutil

import numpy as np
import pytest
from designer.browsing import button, choose, dropdown, enter, field, open_recording, statuses
from PIL import Image
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def pngs(tmp_path_factory):
    """200 frames of 64×48."""
    folder = tmp_path_factory.mktemp("pngs")
    for index in range(200):
        frame = np.zeros((48, 64), np.uint8)
        frame[:, index % 60 : index % 60 + 4] = 255
        Image.fromarray(frame).save(folder / f"{index}.png")
    return folder


def layers(page):
    return page.get_by_test_id(re.compile("layer-"))


def test_resizing_takes_effect_or_names_its_cause(page, pngs):
    open_recording(page, pngs)
    preview = page.get_by_test_id("preview")
    expect(preview).to_contain_text("64×48 grey frames")
    field(page, "Resize to (optional)").fill("20")
    expect(preview).to_contain_text("20×20 grey frames")
    for bad, cause in [("0", "not 0"), ("2.5", "not 2.5"), ("600", "limit"), ("1e200", "limit")]:
        enter(page, "Resize to (optional)", bad)
        expect(preview.get_by_role("alert")).to_contain_text(re.compile(f"“Resize to”.*{cause}"))
        expect(button(page, "Train")).to_be_disabled()
    enter(page, "Resize to (optional)", "")
    expect(preview).to_contain_text("64×48 grey frames")


def test_each_source_is_found_as_it_was_left_even_after_a_reload(page, pngs):
    button(page, "Add a layer").click()
    expect(layers(page)).to_have_count(3)
    field(page, "Frames").fill("777")
    open_recording(page, pngs)
    enter(page, "Labels file (optional)", "absent.csv")
    choose(page, "Game or recording", "nav10")
    expect(page.get_by_test_id("preview")).to_contain_text("10×10")
    page.reload()
    page.wait_for_function("window.did_handshake")

    choose(page, "Game or recording", "nav20")
    expect(layers(page)).to_have_count(3)
    expect(field(page, "Frames")).to_have_value("777")
    choose(page, "Game or recording", "Your recording")
    expect(field(page, "Path")).to_have_value(str(pngs))
    expect(field(page, "Labels file (optional)")).to_have_value("absent.csv")


def test_an_error_goes_once_its_cause_has_gone(page, pngs, tmp_path):
    preview = page.get_by_test_id("preview")
    choose(page, "Game or recording", "Your recording")
    field(page, "Path").fill(f"{tmp_path / 'later'} ")
    expect(preview).to_contain_text(f"“Path” {tmp_path / 'later'} does not exist")
    shutil.copytree(pngs, tmp_path / "later")
    field(page, "Path").press("Enter")
    expect(preview).to_contain_text("64×48 grey frames")

    enter(page, "Labels file (optional)", tmp_path / "labels.csv")
    expect(preview).to_contain_text("labels.csv")
    (tmp_path / "labels.csv").write_text(
        "time,x\n" + "".join(f"{index / 30},{index % 60}\n" for index in range(200))
    )
    button(page, "Try again").click()
    expect(preview).to_contain_text("True factors: x")
    expect(preview).to_contain_text("Skipped: time")

    field(page, "Save to").fill(str(tmp_path / "labels.csv"))
    expect(button(page, "Train")).to_be_disabled()
    (tmp_path / "labels.csv").unlink()
    expect(button(page, "Train")).to_be_enabled()


def test_a_recordings_agent_needs_a_named_game_that_fits(page, pngs):
    open_recording(page, pngs)
    button(page, "Export design").click()
    dialog, label = page.get_by_role("dialog"), "To train an agent, choose the game that this recording shows"
    dropdown(dialog, label).click()
    expect(page.get_by_role("option")).to_have_text(["atari (any game)", "gym (any game)"])
    page.get_by_role("option", name="gym").click()
    expect(dialog).to_contain_text("Enter the game's name, such as CartPole-v1")
    choose(dialog, label, "atari")
    expect(dialog).to_contain_text("Enter the game's name, such as breakout")
    enter(dialog, "Name", "freway")
    expect(dialog).to_contain_text("“Name” cannot be 'freway'")
    expect(field(dialog, "Name")).to_be_focused()  # the menu has not taken it back
    expect(page.get_by_test_id("export-agent")).to_have_count(0)
    enter(dialog, "Name", "freeway")
    expect(page.get_by_test_id("export-agent")).to_contain_text(re.compile(r"game=freeway.*size=\[48,64\]"))


def test_the_count_follows_the_options_and_no_number_breaks_a_new_tab(page, pngs):
    open_recording(page, pngs)
    preview = page.get_by_test_id("preview")
    expect(preview).to_contain_text("156 to train on")  # 80%, less a gap of 2%
    field(page, "Every n-th frame").fill("4")
    expect(preview).to_contain_text("39 to train on")
    field(page, "Test %").fill("50")
    expect(preview).to_contain_text("24 to train on")

    for number in page.locator("input[type=number]").all()[1:]:
        number.fill("1e200")
    refusals = page.get_by_text("This number is too large")
    expect(refusals).to_have_count(5)  # four options, and the lowest layer
    assert page.reload().status == 200
    expect(refusals).to_have_count(5)


def test_labels_are_whole_and_the_attempts_table_keeps_its_shape(page, pngs):
    open_recording(page, pngs)
    expect(dropdown(page, "Stride across").first).to_be_visible()
    cut = "all => all.filter(label => label.scrollWidth > label.clientWidth).map(label => label.textContent)"
    assert page.locator(".q-field__label").evaluate_all(cut) == []

    headers = page.locator("thead th")
    for count in range(1, 11):
        if count == 2:
            columns = headers.all_inner_texts()
            choose(page, "Game or recording", "nav20")
            expect(page.get_by_test_id("preview")).to_contain_text("20×20")
        button(page, "Train").click()
        expect(statuses(page)).to_have_text(["failed"] * count)
    assert headers.all_inner_texts() == columns
    assert page.locator(".q-table__middle").evaluate("box => box.scrollWidth <= box.clientWidth")
    expect(page.get_by_test_id("result")).to_contain_text("Lower “Frames”.")

    button(page, "Export design").focus()
    for _ in range(2):  # the browser may stop at the box that scrolls
        if not page.locator("tbody tr:focus").count():
            page.keyboard.press("Tab")
    for key in [*["ArrowDown"] * 9, "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_test_id("result")).to_contain_text("Attempt 1 failed")
    assert page.locator(".q-table__middle").evaluate("box => box.scrollTop") > 0
    expect(headers.first).to_be_in_viewport(ratio=0.9)
