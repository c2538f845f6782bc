"""The boards in this repository, and those of release 0.1."""

import json
import shlex
from pathlib import Path

import pytest

import fairbench

BOARDS = Path(__file__).parents[3] / "leaderboards"


def test_a_published_row_follows_from_its_printed_command(cli, open_data, monkeypatch):
    monkeypatch.setenv("FAIRBENCH_CHALLENGE2012", str(open_data("challenge-2012")))
    page = (BOARDS / "challenge2012--mortality.md").read_text(encoding="utf-8")
    (command,) = (line for line in page.splitlines() if line.startswith("fairbench run --method logistic "))
    assert cli(*shlex.split(command)[1:]).status == 0
    (made,) = Path("results").iterdir()
    (ours,), (published,) = map(fairbench.read_results, (made, BOARDS / "results" / made.name))
    for name in ("auroc", "sensitivity", "eo"):
        figures = (result.scores.metrics[name].leading.value for result in (ours, published))
        # Another build of the libraries may move a few patients across the threshold.
        assert next(figures) == pytest.approx(next(figures), abs=0.005)


def test_a_file_of_format_1_makes_a_board_from_the_figures_that_it_holds(tmp_path):
    stored = Path(__file__).parents[1] / "results" / "result-format-1.json"
    fairbench.build_leaderboard(stored, out=tmp_path)
    (page,) = (path.read_text(encoding="utf-8") for path in tmp_path.glob("*--*.md"))
    auroc = json.loads(stored.read_bytes())["scores"]["metrics"]["auroc"]["value"]
    assert f"{100 * auroc:.1f}" in page and "format 1" in page and "--operating-point f1" in page
