"""Reports on made-up results with known means, and on a few real runs."""

import csv
import functools
import itertools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from cil import config
from cil.cli import main
from cil.report.across import charts_across
from cil.report.charts import charts
from cil.report.runs import read_runs
from cil.report.tables import arrange
from tests.helpers import TINY, run

NUMBERS = itertools.count()
NASTY = "=1+1 <script>document.title='ran'</script> \\input{x} 5% & $_#^~|é日"


@functools.cache
def composed(settings):
    return config.compose(settings.split())


def store(
    settings,
    accuracy,
    seed=0,
    finished=True,
    code="one",
    name=None,
    minutes=1,
    reused=False,
    device="cpu",
    **changes,
):
    """Write a run whose two sessions average to `accuracy`."""
    own = composed(settings) | {"seed": seed} | changes
    own["method"] = own["method"] | ({"name": name} if name else {})
    sessions = [
        {"classes": 50, "accuracy": accuracy + 5, "by_session": [accuracy + 5]},
        {"classes": 60, "accuracy": accuracy - 5, "by_session": [accuracy - 8, 90.0]},
    ]
    results = {
        "format": 1,
        "finished": finished,
        "average_incremental_accuracy": accuracy,
        "last_accuracy": accuracy - 5,
        "sessions": [
            session | {"effective_rank": 9.0, "seconds": 30.0 * minutes} for session in sessions
        ],
        "base_reused": reused,
        "environment": {"code": code, "precision": "bfloat16", "device": device},
        "earlier_environments": [],
        "config": own,
        "images": {"fingerprint": "same"},
        "class_order": ["a", "b"],
    }
    (folder := Path("runs", f"run{next(NUMBERS)}")).mkdir(parents=True)
    (folder / "results.json").write_text(json.dumps(results))
    return folder


@pytest.fixture
def no_drawing(monkeypatch):
    monkeypatch.setattr("cil.report.page.draw", lambda chart: {"png": b"", "pdf": b""})
    monkeypatch.setattr("cil.report.page.CHARTS_PER_PROCESS", 10**6)


def report(*options, status=0):
    assert main(["report", *options]) == status
    tables = sorted(Path("report/tables").glob("*-average.csv"))
    return [list(csv.DictReader(table.read_text().splitlines())) for table in tables]


def test_means_paired_gains_and_published_figures(no_drawing):
    for seed, accuracy in enumerate([60.0, 62.0, 67.0]):
        store("split=b50s5", accuracy, seed)
    store("split=b50s5", 60.0, seed=0, keep="all")
    store("split=b50s5 reg=rfc", 63.0, seed=0)
    store("split=b50s5 reg=rfc", 66.0, seed=1)
    store("split=b50s5 reg=rfc", 99.0, seed=2, finished=False)
    ((plain, rfc),) = report()
    assert list(plain.values())[2:9] == ["63.00", "3.61", "3", "", "", "0", "60.57"]
    assert list(rfc.values())[2:9] == ["64.50", "2.12", "2", "3.50", "0.71", "2", "66.16"]
    assert rfc["notes"] == "missing: seed 2, unfinished: 1"
    assert (
        "63.00 ± 3.61 (n=3, published 60.57)"
        in Path("report/tables/1-cifar100-average.md").read_text()
    )
    assert 'id="unfinished"' in Path("report/index.html").read_text()


@pytest.mark.parametrize(
    ("other", "named"),
    [
        ("method.margin=0.4", "method.margin=0.4"),
        ("memory.per_class=5", "memory.per_class=5"),
        ("recipe.batch_size=64", "recipe.batch_size=64"),
        ("epochs=3", "epochs=3"),
        ("split.order=7", "split.order=7"),
        ("data.validation=0.1", "data.validation=0.1"),
        ("data.pad=2", "data.pad=2"),
    ],
)
def test_unlike_runs_share_no_cell_and_no_published_figure(other, named, no_drawing):
    store("", 50.0, seed=0)
    store(other, 70.0, seed=1)
    cells = {(row["mean"], row["n"], row["published"]) for table in report() for row in table}
    assert cells == {("50.00", "1", "66.30"), ("70.00", "1", "")}
    assert named in Path("report/index.html").read_text()


def test_other_code_is_pooled_only_on_request(no_drawing):
    store("", 50.0, seed=0, code="old")
    store("", 70.0, seed=1, code="new")
    assert [row["variant"][-8:] for row in report()[0]] == ["code=new", "code=old"]
    assert [row["mean"] for row in report("--any-code")[0]] == ["60.00"]


def test_recipes_are_never_pooled_and_go_by_their_names(no_drawing):
    store("epochs=15", 50.0, seed=0)
    store("epochs=15 recipe=fast", 70.0, seed=1)
    assert [(row["variant"], row["mean"]) for row in report("--any-code")[0]] == [
        ("ucir, resnet18, recipe.name=fast", "70.00"),
        ("ucir, resnet18, recipe.name=ucir", "50.00"),
    ]
    store("epochs=15 recipe=fast recipe.batch_size=64", 60.0)
    assert "recipe.batch_size=64" in report()[0][0]["variant"]


def test_podnets_orders_are_trials(no_drawing):
    for number in (1, 2, 3):
        store(f"method=podnet split.order=podnet{number}", 60.0 + number)
    (((cell),),) = report()
    assert (cell["mean"], cell["n"], cell["published"]) == ("62.00", "3", "64.83")


@pytest.mark.parametrize("content", ["{", "[]", '{"format": 1}', "NaN"])
def test_a_damaged_run_is_named_and_stops_no_other(content, no_drawing, capsys):
    store("", 50.0)
    damaged = store("", 70.0, seed=1) / "results.json"
    damaged.write_text(damaged.read_text().replace("70.0", "NaN") if content == "NaN" else content)
    assert [row["mean"] for row in report(status=1)[0]] == ["50.00"]
    assert str(damaged) in capsys.readouterr().err
    assert str(damaged) in Path("report/index.html").read_text()


def test_a_new_report_removes_its_own_stale_files_only(no_drawing):
    gone = store("epochs=3", 50.0)
    store("", 50.0)
    assert len(report()) == 2
    Path("report/tables/mine.txt").touch()
    shutil.rmtree(gone)
    assert len(report()) == 1
    assert Path("report/tables/mine.txt").exists()


def test_what_the_curves_and_the_heat_map_show():
    for seed, (weight, accuracy) in itertools.product((0, 1), [(0, 50.0), (0.1, 55.0), (1, 40.0)]):
        store(f"reg=rfc reg.rfc.weight={weight}", accuracy + seed, seed)
    for a, b in itertools.product((1, 2), repeat=2):
        store(f"method=der reg=[incbd,aux] reg.incbd.weight={a} reg.aux.weight={b}", 10.0 * a + b)
    for queue in (8, 1):
        store(f"method=wa reg=incbd reg.incbd.queue={queue}", 30.0 + queue)
    (table,) = arrange(read_runs(Path("runs")).runs, any_code=False)
    lines = {chart.name: chart.panels[0].lines for chart in charts(table)}
    assert [(x.x, [*map(sorted, x.y)]) for x in lines["alpha"]] == [
        ([0, 0.1, 1], [[50, 51], [55, 56], [40, 41]])
    ]
    assert [(x.x, x.y) for x in lines["queue"]] == [([1, 8], [[31], [38]])]
    assert [(x.label, x.y) for x in lines["weights"]] == [("1", [[11], [12]]), ("2", [[21], [22]])]
    assert lines["forgetting-1"][0].y == [(0,), (13,)]
    assert lines["novel-1"][0].y == [(None,), (90,)]
    alpha = next(row for row in table.rows if row.differences.get("reg.rfc.weight") == 0.1)
    assert alpha.cells["b50s10"].gains("last_accuracy") == [5, 5]


def test_accuracy_against_time_counts_whole_runs_on_one_kind_of_machine():
    def lines():
        found = charts_across(read_runs(Path("runs")).runs, any_code=False)
        return {x.label: (x.x, x.y) for c in found for panel in c.panels for x in panel.lines}

    store("method=eeil epochs=60", 70.0, minutes=20)
    store("method=eeil epochs=60", 72.0, seed=1, minutes=24)
    store("method=eeil epochs=15 recipe=fast", 69.0, minutes=6)
    store("method=eeil epochs=30", 99.0, finished=False)
    assert not lines()  # no variant has two lengths yet
    store("method=eeil epochs=15", 60.0, minutes=5)
    store("method=eeil epochs=15", 62.0, seed=1, minutes=1, reused=True)
    assert lines() == {
        "eeil, resnet18, recipe.name=ucir": ([5, 22], [[60.0, 62.0], [70.0, 72.0]]),
        "eeil, resnet18, recipe.name=fast": ([6], [[69.0]]),
    }
    store("method=eeil epochs=15", 60.0, seed=2, minutes=2, device="gpu")
    assert sorted(x for x, _ in lines().values()) == [[2], [5, 22], [6]]


def test_names_stay_text_in_csv_and_latex_compiles(no_drawing):
    store("", 50.0, name=NASTY)
    assert report()[0][0]["variant"].startswith(f"'{NASTY}")
    assert r"\textbackslash{}input\{x\}" in Path("report/tables/1-cifar100-average.tex").read_text()
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        r"\input{report/tables/1-cifar100-average}\end{document}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper"], check=True)


def test_real_runs_give_every_kind_of_figure_on_a_page_that_stands_alone():
    assert main(["train", "-m", "sweep=rfc_rank_simclr", *TINY, "data=demo"]) == 0
    ranks = [setting for setting in TINY if not setting.startswith(("split.", "data.classes"))]
    assert (
        main(["train", "-m", "sweep=rfc_rank_classes", *ranks, "data=demo", "data.classes=3,6"])
        == 0
    )
    job, _ = run("method=foster", keep="all")
    assert main(["analyze", str(job.folder.path)]) == 0
    store("", 50.0, name=NASTY)
    assert any(row["variant"].endswith("(student)") for table in report() for row in table)
    figures = [file.name for file in Path("report/figures").iterdir()]
    for kind in ("accuracy", "novel", "forgetting", "drift", "layers", "by-epoch", "by-classes"):
        assert {name[-3:] for name in figures if kind in name} == {"png", "pdf"}

    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("needs chromium")
    probe = "document.title += ':' + [...document.images].filter(i => i.naturalWidth > 500).length"
    page = Path("report/index.html").read_text() + f"<script>onload = () => {{ {probe} }}</script>"
    Path("alone.html").write_text(page)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync user-data-dir=profile dump-dom"
    flags += " no-sandbox" if os.geteuid() == 0 else ""
    command = [
        browser,
        *(f"--{flag}" for flag in flags.split()),
        Path("alone.html").resolve().as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert re.search("<title>(.*)</title>", shown)[1] == f"cil-lab report:{len(figures) // 2}"
    assert "&lt;script&gt;" in shown
