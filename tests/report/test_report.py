import base64
import csv
import multiprocessing
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from matplotlib import font_manager

from srl.core.errors import UserError
from srl.reporting.report import write_report
from srl.reporting.report.charts import env_charts
from srl.reporting.report.conditions import find_conditions
from srl.reporting.report.fonts import font_families
from srl.reporting.report.latex import escape
from srl.reporting.report.runs import find_runs
from srl.reporting.report.sheets import render_all

NAME = "<b>=1+1_%"
AWKWARD = r"_[$\frac{$&#~^|*"


def rows(sweep):
    with (sweep / "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def chart_texts(page):
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
    return [text for image in images for text in ElementTree.fromstring(base64.b64decode(image)).itertext()]


def test_the_command_writes_everything_and_loads_no_torch(add_run, sweep):
    for seed, score in enumerate([-100, -12, -10, 0]):
        add_run(seed, score=score)
    add_run(4, status="diverged", score=-1e9, error="The weights grew without bound.")
    add_run(5, status="running")
    add_run(0, {"agent.name": "dqn"}, status="failed")
    add_run(0, {"encoder.name": "state"}, score=-10)
    add_run(0, {"encoder.name": "state"}, score=-10)
    code = (
        "import sys, srl.cli; srl.cli.report(); assert not {'torch', 'lightning', 'wandb'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, sweep], check=True)

    page = (sweep / "report.html").read_text(encoding="utf-8")
    for text in ("6 finished", "1 diverged, 1 running", "1 failed", "without bound", "Repeats another run"):
        assert text in page
    assert "cae (n=4 of 6)" in page
    assert "Return by episode" in chart_texts(page)
    assert "//" not in re.sub(r'base64,[^"]+', "", page)
    assert all((sweep / link).is_file() for link in re.findall(r'href="([^#"]+)"', page))
    assert (sweep / "report_files/figure-curves-grid.pdf").read_bytes().startswith(b"%PDF")

    table = (sweep / "report_files/table-return-grid.tex").read_text(encoding="utf-8")
    assert r"cae & -- {\scriptsize (1 failed)} & $-$11.0 {\scriptsize {[}$-$100.0, " in table
    assert r"state &  & \textbf{\boldmath $-$10.0} {\scriptsize (n=1)} \\" in table
    first = rows(sweep)[0]
    assert len(rows(sweep)) == 9
    assert [first[key] for key in ("encoder/frames", "train/env_steps", "eval/return")] == [
        "500",
        "100",
        "-100",
    ]
    assert (first["probe/mean_r2"], first["train/mean_return"]) == ("0.75", "-25.0")


@pytest.fixture
def awkward_report(add_run, sweep):
    add_run(0, {"encoder.name": NAME, "env.name": f"../{NAME}"}, name=NAME, status="failed", error=NAME)
    add_run(1, {"encoder.name": NAME, "env.name": f"../{NAME}"}, name="=1+1")
    add_run(0, {"encoder.name": AWKWARD, "env.name": f"../{NAME}", "@key": "-x"}, score=-5)
    return write_report([sweep])


def test_users_text_stays_text(awkward_report, sweep):
    page = awkward_report.page.read_text(encoding="utf-8")
    assert "<b>" not in page
    assert "&lt;b&gt;=1+1_%" in page
    assert {NAME, AWKWARD} <= set(chart_texts(page))
    assert [row["run"] for row in rows(sweep)] == [NAME, "'=1+1", "run002"]
    assert rows(sweep)[2]["'@key"] == "'-x"
    (table,) = sweep.glob("report_files/table-return-*.tex")
    assert r"\textless{}b\textgreater{}=1+1\_\% &" in table.read_text(encoding="utf-8")
    assert escape(r"\{") == r"\textbackslash{}\{"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_the_tables_and_figures_compile(awkward_report, sweep):
    commands = {".tex": r"\input", ".pdf": r"\noindent\includegraphics[width=\linewidth]"}
    parts = [
        f"{commands[path.suffix]}{{report_files/{path.name}}}\n\n"
        for path in awkward_report.files
        if path.suffix in commands
    ]
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (sweep / "paper.tex").write_text(preamble + "".join(parts) + r"\end{document}")
    line = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(line, cwd=sweep, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout


DAMAGE = [
    ("run.json", "{"),
    ("run.json", "{}"),
    ("run.json", '{"version": 99}'),
    ("config.yaml", "- a"),
    ("config.yaml", "seed: 1"),
    ("summary.json", None),
    ("summary.json", '{"status": ["finished"]}'),
    ("episodes.csv", None),
    ("episodes.csv", ""),
    ("episodes.csv", "episode,env_steps,steps,return\n1,40,40,-40\n"),
    ("episodes.csv", "episode,env_steps,steps,return\n" + "1,40,40,oops\n" * 4),
    ("episodes.csv", "episode,env_steps,steps,return\n" + "1,40,40,\n" * 4),
    ("clock.csv", "env_steps,seconds\n"),
    ("evaluations.csv", "env_steps,episode,return\n1,1,oops\n"),
]


def test_damaged_runs_are_counted_and_stop_nothing(add_run, sweep):
    add_run(0)
    for seed, (name, content) in enumerate(DAMAGE, 1):
        file = add_run(seed).path / name
        file.unlink() if content is None else file.write_text(content)
    report = write_report([sweep])
    assert [row["status"] for row in rows(sweep)] == ["finished"] + ["damaged"] * len(DAMAGE)
    assert all(row["error"] for row in rows(sweep)[1:])
    assert report.conditions.loc[0, ["finished", "damaged"]].tolist() == [1, 9]


def test_a_report_of_nothing_but_damage(add_run, sweep):
    add_run().record_file.write_text("")
    assert "1 damaged" in write_report([sweep]).page.read_text(encoding="utf-8")


def test_encoder_only_runs_and_runs_with_no_whole_episode(add_run, sweep):
    add_run(0, steps=None)
    add_run(0, {"env.name": "pong"}, steps=())
    report = write_report([sweep])
    assert report.runs["status"].tolist() == ["finished"] * 2
    assert [(chart.kind, chart.subject) for chart in report.charts] == [
        ("encoders", "grid"),
        ("encoders", "pong"),
    ]
    assert "cae & 1 & 0.750 & 500 & 2.000" in (sweep / "report_files/table-cost-grid.tex").read_text()


def test_many_conditions_are_split_over_charts(add_run, sweep):
    for number in range(11):
        add_run(0, {"encoder.name": f"e{number}"})
    add_run(0, {"agent.name": "dqn"})
    add_run(1, {"agent.name": "dqn"}, steps=(5, 5))
    charts = list(env_charts("grid", find_conditions(find_runs([sweep]))))
    assert [chart.subject for chart in charts] == [
        "grid dqn",
        "grid sarsa part 1",
        "grid sarsa part 2",
        "grid",
    ]
    assert "cae + dqn, 2 to 4" in charts[0].caption


def test_charts_drawn_by_several_processes_are_the_same(add_run, sweep, monkeypatch):
    add_run(0, steps=None)
    add_run(0, {"encoder.name": AWKWARD}, steps=None)
    (chart,) = env_charts("grid", find_conditions(find_runs([sweep])))
    monkeypatch.setattr("srl.reporting.report.sheets.CHARTS_A_WORKER", 1)
    assert render_all([chart], "pdf", "svg") == [chart.render("pdf", "svg")]


def test_a_folder_with_no_run_is_refused(tmp_path):
    with pytest.raises(UserError, match="Found no run"):
        write_report([tmp_path])
    with pytest.raises(UserError, match="is not a folder"):
        write_report([tmp_path, tmp_path / "typo"])
    assert not list(tmp_path.iterdir())


def test_a_table_too_wide_for_a_page_is_set_in_blocks(add_seeds, sweep, no_charts):
    for env in range(9):
        add_seeds("cae", [1, 2], env=f"board{env}")
    write_report([sweep])
    table = (sweep / "report_files/table-overview-sarsa.tex").read_text(encoding="utf-8")
    headers = re.findall(r"^encoder & (.*) \\\\$", table, re.MULTILINE)
    assert len(headers) > 1
    assert " & ".join(headers).split(" & ") == ["overall", *(f"board{env}" for env in range(9))]


def test_tables_show_random_play_cut_episodes_and_training_r2(add_seeds, sweep, no_charts):
    summary = {"eval/random_return": 1.5, "eval/episodes": 30, "eval/cut_episodes": 3}
    add_seeds("cae", [5, 5], summary=summary | {"probe/train_r2/x": 0.8, "probe/train_r2/y": 1.0})
    add_seeds("ae", [5], summary=summary | {"eval/success_rate": 0.9, "eval/random_success_rate": 0.25})
    write_report([sweep])
    returns, successes, costs = (
        next(sweep.glob(f"report_files/table-{kind}-*")).read_text() for kind in ("return", "success", "cost")
    )
    assert "random play & 1.50" in returns and "random play & 0.250" in successes
    assert re.findall(r"\d+ of \d+ episodes cut", returns) == ["6 of 60 episodes cut"]
    assert "cae & 2 & 0.750 & 0.900" in costs


def test_a_pdf_embeds_the_small_font_and_the_whole_one_only_for_other_letters(add_run, sweep, caplog):
    add_run(0, steps=None)
    add_run(0, {"env.name": "other", "encoder.name": "λ"}, steps=None)
    write_report([sweep])
    fonts = [
        set(re.findall(rb"/FontName /[A-Z]+\+(\w+)", path.read_bytes()))
        for path in sorted(sweep.glob("report_files/*.pdf"))
    ]
    assert fonts == [{b"DejaVuSansLatin"}, {b"DejaVuSansLatin", b"DejaVuSans"}]
    assert "findfont" not in caplog.text


def test_the_small_font_outlives_a_forked_child():
    path = font_manager.findfont(font_families()[0], rebuild_if_missing=False)
    child = multiprocessing.get_context("fork").Process(target=int)
    child.start()
    child.join()
    assert "latin" in path and Path(path).exists()
