"""The package as it is installed, its layers, and the examples in its docs."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from cil import config
from cil.cli import main
from cil.job import Job
from cil.report.runs import read_runs
from cil.report.tables import arrange
from cil.train import train
from tests.helpers import ROOT, TINY


def test_installed_from_a_git_url_it_trains_outside_the_checkout(tmp_path):
    """pip builds a wheel on the way, so this tests the wheel too."""
    source = tmp_path / "source"
    litter = shutil.ignore_patterns("__pycache__")
    for name in ("cil", "conf", "sweeps"):
        shutil.copytree(ROOT / name, source / name, ignore=litter)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test", "--no-gpg-sign"]):
        subprocess.run([*git, *command], check=True)
    offline = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", "site"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, f"git+{source.as_uri()}"], check=True
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    shown = subprocess.check_output(["site/bin/cil", "train", *TINY], env=environment, text=True)
    assert "Average incremental accuracy" in shown
    shipped = {file.relative_to("site/cil") for file in Path("site/cil").rglob("*")}
    assert {file.relative_to(source / "cil") for file in (source / "cil").rglob("*")} < shipped
    for name in ("conf", "sweeps"):
        assert {file.relative_to(source) for file in (source / name).rglob("*")} < shipped


@pytest.mark.parametrize(
    ("layer", "forbidden"),
    [
        ("methods", ("cil.regularizer", "cil.runner", "cil.store", "hydra")),
        ("regularizers", ("cil.method", "cil.runner", "cil.store", "hydra")),
        ("nets", ("cil.method", "cil.regularizer", "cil.data")),
        ("data", ("cil.method", "cil.regularizer", "cil.nets")),
    ],
)
def test_layers_do_not_know_each_other(layer, forbidden):
    for file in (ROOT / "cil" / layer).glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [f"{getattr(node, 'module', '')}.{a.name}".lstrip(".") for a in node.names]
                assert not any(name.startswith(forbidden) for name in names), file


def test_every_training_command_in_the_docs_composes():
    pages = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    commands = re.findall(r"^(?:\$ )?(?:python launch.py|cil train) ([^#\n]*)", pages, re.MULTILINE)
    commands = [command for command in commands if "--config-dir" not in command]
    assert len(commands) > 5
    for command in commands:
        assert main(["train", *command.replace("'", "").split(), "--cfg", "job"]) == 0


def test_the_stored_runs_open_and_hold_the_figures_of_the_docs():
    found = read_runs(ROOT / "docs/runs")
    assert found.runs and not found.damaged and not found.unfinished
    page = (ROOT / "docs/results.md").read_text()
    rows = [row for table in arrange(found.runs, any_code=True) for row in table.rows]
    for cell in (cell for row in rows for cell in row.cells.values()):
        runs = [run for _, run in sorted(cell.runs.items())]
        row = " | ".join(f"{run.results['average_incremental_accuracy']:.2f}" for run in runs)
        if len(runs) == 1 and not runs[0].regularizers and runs[0].settings["epochs"] == 30:
            base, last = (runs[0].results["sessions"][index]["accuracy"] for index in (0, -1))
            row = f"`{runs[0].method}` | {base:.2f} | {last:.2f} | {row}"
        assert f"| {row} |" in page


def test_the_docs_list_every_published_figure():
    page = (ROOT / "docs/results.md").read_text().splitlines()
    for entry in yaml.safe_load((ROOT / "cil/report/published.yaml").read_text()):
        rows = " ".join(row for row in page if row.startswith(f"| `{entry['settings']}` |"))
        for split, (average, *last) in entry["figures"].items():
            assert " ".join([split, f"{average:.2f}", *(f"({x:.2f})" for x in last)]) in rows


def test_links_between_the_docs_lead_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_examples_of_extending_run(tmp_path, monkeypatch):
    page = (ROOT / "docs/extending.md").read_text()
    for name, text in re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", page, re.MULTILINE | re.DOTALL):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def trained(*settings):
        train(job := Job(config.compose([*TINY, *settings], Path("mine"))))
        return job.folder.read_metrics()

    rows = trained("method=feature_replay", "reg=[short_features,rfc]")
    assert rows[-1]["loss"]["feature_drift"] > 0
    assert rows[0]["loss"]["short_features"] > 0
    assert trained("method=der", "reg=short_features")[0]["loss"]["short_features"] > 0
