"""The command, and the files that it leaves."""

import csv
import hashlib
import io
import shlex
import shutil
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from fairbench.leaderboard.build import build_leaderboard
from fairbench.results.pages import drawing
from fairbench.results.storage import write_result
from tests.fairbench.made_up_results import random_patients, result_of

PAGE = "ward--readmission.md"
FIGURE = "figures/ward--readmission.trade-off.svg"
MARKUP = "=1+<img src=x>|[a](b)`$\\frac{$\n# x</summary>```"


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def result(method="erm", skill=1.5, **options):
    return result_of(random_patients(1500, skill=skill), method, resamples=50, open=True, **options)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    out = tmp_path_factory.mktemp("built")
    for method, skill in {"erm": 1.5, "dfc": 1}.items():
        write_result(result(method, skill), out / "results")
    build_leaderboard(out / "results", out=out)
    return out


@pytest.fixture
def out(built, tmp_path):
    return shutil.copytree(built, tmp_path / "leaderboards")


def test_the_output_depends_on_the_results_alone(built, tmp_path):
    build_leaderboard(sorted((built / "results").iterdir(), reverse=True), out=tmp_path)
    assert contents(tmp_path).items() <= contents(built).items()
    assert {name.rpartition(".")[2] for name in contents(tmp_path)} == {
        "md",
        "html",
        "svg",
        "csv",
        "tex",
        "generated",
    }
    assert all(len(content) < 60_000 for name, content in contents(tmp_path).items() if name.endswith(".svg"))


def test_the_page_and_the_csv_carry_the_results_figures(built):
    auroc = result().scores.metrics["auroc"]
    assert f"{100 * auroc.value:.1f}" in (built / PAGE).read_text()
    assert "fairbench run --method dfc --dataset ward" in (built / PAGE).read_text()
    first = next(csv.DictReader((built / "tables/ward--readmission.csv").read_text().splitlines()))
    assert (first["method"], first["metric"]) == ("erm", "auroc")
    assert float(first["value"]) == pytest.approx(auroc.value, abs=1e-6)


def test_figures_drawn_elsewhere_pass_the_check_and_are_kept(cli, out, monkeypatch):
    before = contents(out)
    monkeypatch.setattr(drawing, "for_screen", lambda chart: b"<svg/>")
    (out / PAGE).write_bytes(before[PAGE].replace(b"\n", b"\r\n"))
    assert cli("leaderboard", "--check").status == cli("leaderboard").status == 0
    assert contents(out)[FIGURE] == before[FIGURE]


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda out: (out / PAGE).unlink(), f"{PAGE} is missing"),
        (lambda out: (out / PAGE).write_text("Edited"), f"{PAGE} is out of date"),
        (lambda out: (out / "index.html").write_text(""), "index.html is out of date"),
        (lambda out: (out / FIGURE).unlink(), f"{FIGURE} is missing"),
        (
            lambda out: (out / FIGURE).write_bytes((out / FIGURE).read_bytes()[:5000]),
            f"{FIGURE} is out of date",
        ),
        (lambda out: write_result(result("dfc", 1.2), out / "results"), f"{FIGURE} is out of date"),
    ],
)
def test_check_names_what_differs_and_a_build_mends_it(cli, out, damage, complaint):
    damage(out)
    before = contents(out)
    checked = cli("leaderboard", "--check")
    assert checked.status == 1
    assert complaint in checked.err
    assert contents(out) == before
    assert cli("leaderboard").status == cli("leaderboard", "--check").status == 0


def test_stale_files_go_and_the_users_own_stay(cli, out, tmp_path):
    shutil.rmtree(out / "results")
    write_result(result(task="other"), out / "results")
    own = [
        out / "notes.md",
        out / "figures/mine.png",
        out / "tables/ward--readmission.tex",
        tmp_path / "up.md",
    ]
    for path in own:
        path.write_text("mine")
    checksum = hashlib.sha256(b"mine").hexdigest()[:16]
    with (out / ".generated").open("a") as manifest:
        manifest.write(f"{checksum} ../up.md\n")
    assert cli("leaderboard", "--check").status == 1
    assert cli("leaderboard").status == 0
    assert not (out / PAGE).exists() and not (out / FIGURE).exists()
    assert all(path.read_text() == "mine" for path in own)


def test_a_readme_of_the_users_is_not_replaced(cli, built, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    refused = cli("leaderboard", built / "results", "--out", tmp_path)
    assert refused.status == 2
    assert "README.md was not written by" in refused.err
    assert contents(tmp_path) == {"README.md": b"mine"}


def test_no_results_is_a_mistake_and_audits_are_left_out(cli, tmp_path):
    assert "fairbench run" in cli("leaderboard").err
    write_result(result().model_copy(update={"cohort": None, "run": None}), tmp_path / "results")
    refused = cli("leaderboard")
    assert refused.status == 2
    assert "audits" in refused.err


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, text):
        self.texts.append(text)


def test_markup_in_any_name_stays_text(tmp_path):
    def build(name, out):
        frame = random_patients(1500, groups=("A", "B", name)).rename(columns={"gender": f"g{name}"})
        cohort = {"release": name, "remarks": [f"- {name}"], "flow": [(name, 1500)], "counts": {name: 50}}
        run = {"command": f"fairbench run --method a; echo {shlex.quote(name)}", "libraries": {name: name}}
        for label in (name, "other"):
            made = result_of(frame, resamples=20, label=label, task=f"t{name}", cohort=cohort, run=run)
            write_result(made, out / "results")
        build_leaderboard(out / "results", out=out)
        files = {path.rpartition(".")[2]: content for path, content in sorted(contents(out).items())}
        pages = (
            MarkdownIt("commonmark")
            .enable("table")
            .render((out / "README.md").read_text() + files["md"].decode())
        )
        return files, Parsed(pages), Parsed(files["html"].decode())

    files, *marked = build(MARKUP, tmp_path / "marked")
    _, *tame = build("name", tmp_path / "tame")
    for with_markup, without in zip(marked, tame, strict=True):
        # The summaries may differ by a sentence, since groups are resampled in the order of their names.
        assert [tag for tag in with_markup.tags if tag != "li"] == [
            tag for tag in without.tags if tag != "li"
        ]
        assert MARKUP.replace("\n", " ") in with_markup.texts
    assert "'a;' echo" in files["md"].decode()
    assert not any(
        cell.startswith("=") for row in csv.reader(io.StringIO(files["csv"].decode())) for cell in row
    )
    body = [line for line in files["tex"].decode().splitlines() if not line.startswith("%")]
    assert not any(r"\frac" in line or "`$" in line for line in body)
