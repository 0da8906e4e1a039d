from pathlib import Path

import numpy as np
import pytest

from srl.core.errors import UserError
from srl.data.recording.labels import read_labels

FILES = [Path(f"take/frame{number}.png") for number in (1, 2, 10)]


def read(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "labels.csv").write_text(text, encoding=encoding, newline="")
    return read_labels(tmp_path / "labels.csv", 3, FILES, **options)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1.5,-2\n1200,0\n3,1\n",
        "\ufeffx,y\r\n1.5,-2\r\n1200,0\r\n3,1",
        "x;y\n1,5;-2\n1.200;0\n3;1\n",
        "sep=;\nx;y\n1,5;-2\n1 200;0\n3;1\n",
        "x\ty\n1.5\t−2\n1.2E3\tFALSE\n3\tTRUE\n",
        'x, y\n1.5, -2\n"1,200", 0\n3, 100%\n',
        "Run 7,,\nExported,2024,\n,,\nx,y,note\n1.5,-2,a;b\n\n1200,0,\n3,1,c\n,,\n",
        "# x,y\n1.5,-2\n1200,0\n# a pause\n3,1\n",
        "# x y\n1.5e+00 -2.0e+00\n1.2e+03 0\n3 1\n",
        "   x    y\n 1.5   -2 \n1200    0\n\n   3    1\n",
        ",x,y\n0,1.5,-2\n1,1200,0\n2,3,1\n",
        "Frame,x,y\n10,3,1\n1,1.5,-2\n2,1200,0\n",
        "file,x,y\nframe1.png,1.5,-2\nC:\\take\\FRAME10.PNG,3,1\nframe2.png,1200,0\n",
    ],
)
def test_files_as_people_save_them_give_the_same_labels(tmp_path, text):
    labels = read(tmp_path, text)
    assert labels.names == ("x", "y")
    assert labels.values.tolist() == [[1.5, -2], [1200, 0], [3, 1]]


def test_spaces_that_may_group_digits_are_not_guessed_at(tmp_path):
    with pytest.raises(UserError, match="1 200 may be one number or several"):
        read(tmp_path, "x y\n1 200\n2 300\n3 400\n")
    assert read(tmp_path, "distance\n1 200\n2 300\n3 400\n").values.tolist() == [[1200], [2300], [3400]]


def test_one_column_under_a_title(tmp_path):
    labels = read(tmp_path, "My labels\nangle\n1\n2\n3\n")
    assert labels.names == ("angle",) and labels.values.ravel().tolist() == [1, 2, 3]


def test_gaps_and_the_decimal_mark_are_options(tmp_path):
    labels = read(tmp_path, "x;y\n1,234;\n2;NaN\n3;4\n", decimal=",", gaps=True)
    np.testing.assert_allclose(labels.values, [[1.234, np.nan], [2, np.nan], [3, 4]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x\n1\n2\n", "2 rows.*3 frames"),
        ("x,y\nm,m\n1,1\n2,2\n3,3\n", "Line 2 holds no number"),
        ("1,2\n3,4\n5,6\n", "needs a header"),
        ("", "needs a header"),
        ("x,y\n1,2\n3,NaN\n5,6\n", "line 3, column y.*NaN.*label_gaps"),
        ("x,y\n1,2\n3,inf\n5,6\n", "infinite"),
        ("x,y\n1,2\n3,four\n5,6\n", "line 3, column y: 'four'"),
        ("x,y\n1,2 cm\n3,4 cm\n5,6 cm\n", "'2 cm' is not a number"),
        ("x;y\n1,234;2\n3;4\n5;6\n", "1,234.*data.decimal"),
        ("x\n1,5\n2,5\n3,5\n", "2 cells under a header of 1"),
        ("x,x\n1,2\n3,4\n5,6\n", "two columns named x"),
        ("file,x\nframe1.png,1\nframe2.png,2\nframe3.png,3\n", "no row for frame10.png"),
    ],
)
def test_bad_labels_name_the_cause_and_the_file(tmp_path, text, message):
    with pytest.raises(UserError, match=rf"labels\.csv.*{message}"):
        read(tmp_path, text)


def test_another_encoding_is_refused_with_the_mend(tmp_path):
    with pytest.raises(UserError, match="Save it as CSV UTF-8"):
        read(tmp_path, "x\n1\n2\n3\n", encoding="utf-16")


@pytest.mark.parametrize("text", ["x,y\n,\n1,2\n,\n", 'x\n""\n1\n""\n\n'])
def test_with_gaps_a_row_of_empty_cells_is_a_frame(tmp_path, text):
    (path := tmp_path / "labels.csv").write_text(text)
    np.testing.assert_equal(read_labels(path, 3, gaps=True).values[:, 0], [np.nan, 1, np.nan])


@pytest.mark.parametrize("rows", ["0,10,1\n0,11,2\n1,0,3\n1,1,4", "1,3,4\n0,1,2\n1,2,3\n0,0,1"])
def test_frame_numbers_never_reorder_episodes_that_are_in_order(tmp_path, rows):
    (path := tmp_path / "labels.csv").write_text("episode,frame,x\n" + rows)
    assert read_labels(path, 4).values[:, 0].tolist() == [1, 2, 3, 4]


TAKES = {Path(f"takes/take{number}"): 2 for number in (1, 2, 10)}


@pytest.mark.parametrize(
    ("episodes", "takes"),
    [
        (["take1", "take2", "take10"], TAKES),
        (["Takes\\TAKE1", "Takes\\TAKE2", "Takes\\TAKE10"], TAKES),
        (["b", "a", "c"], {Path(f"{name}.mp4"): 2 for name in "bac"}),
        (["b.mp4", "a.mp4", "c.mp4"], {Path(f"{name}.mp4"): 2 for name in "bac"}),
        ([3, 7, 10], {Path(name): 2 for name in ("3", "7", "10")}),
        ([9, 10, 11], TAKES),
        ([9.0, 10.0, 11.0], TAKES),
    ],
)
def test_episodes_and_frames_match_rows_in_any_order(tmp_path, episodes, takes):
    rows = [f"{name},{frame},{2 * place + frame}" for place, name in enumerate(episodes) for frame in (0, 1)]
    for seed in range(20):
        lines = ["episode,frame,x", *np.random.default_rng(seed).permutation(rows)]
        (path := tmp_path / "labels.csv").write_text("\n".join(lines))
        assert read_labels(path, 6, takes=takes).values[:, 0].tolist() == list(range(6))


@pytest.mark.parametrize(
    "rows",
    [
        "warmup,0,1 warmup,1,2 main,0,3 main,1,4 end,0,5 end,1,6",
        "1,0,1 ,1,2 2,0,3 ,1,4 3,0,5 ,1,6",  # merged cells
        "1,0,1 1,1,2 2,0,3 2,1,4 1,0,5 1,1,6",  # two sessions
        "7,0,1 7,1,2 3,2,3 3,3,4 5,4,5 5,5,6",
    ],
)
def test_episodes_that_imply_no_other_order_leave_the_rows_as_they_are(tmp_path, rows):
    (path := tmp_path / "labels.csv").write_text("\n".join(["episode,frame,x", *rows.split()]))
    assert read_labels(path, 6, takes=TAKES).values[:, 0].tolist() == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("7,0,1 7,1,2 3,0,3 3,1,4 5,0,5 5,1,6", "leave the right one open"),
        ("0,11,1 0,10,2 1,0,3 1,1,4 2,5,5 2,6,6", "leave the right one open"),
        ("take1,0,1 take2,0,2 take2,1,3 take2,2,4 take10,0,5 take10,1,6", "1 rows for take1"),
        ("tak1,0,1 tak1,1,2 take10,0,5 take10,1,6 take2,0,3 take2,1,4", "none called 'tak1'"),
    ],
)
def test_rows_that_cannot_be_matched_are_refused(tmp_path, rows, message):
    (path := tmp_path / "labels.csv").write_text("\n".join(["episode,frame,x", *rows.split()]))
    with pytest.raises(UserError, match=message):
        read_labels(path, 6, takes=TAKES)
