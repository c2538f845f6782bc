import json
import shutil
from pathlib import Path

import pytest

from fairbench import UserError, build_leaderboard
from fairbench.results.schema import PluginUse
from fairbench.results.storage import board_key, read_results, write_result
from tests.fairbench.made_up_results import patients_from, random_patients, result_of


@pytest.fixture(scope="module")
def exact():
    return result_of(random_patients(), resamples=20)


def test_a_result_comes_back_as_written_and_rewrites_to_the_same_bytes(tmp_path):
    exact = result_of(random_patients(), resamples=20, open=True)
    path = write_result(exact, tmp_path / "first")
    assert path.name.startswith("ward--readmission--erm.")
    (read,) = read_results([path])
    assert (read.cohort, read.run) == (exact.cohort, exact.run)
    for name, metric in exact.scores.metrics.items():
        assert read.scores.metrics[name].value == pytest.approx(metric.value, abs=1e-6)
    assert write_result(read, tmp_path / "second").read_bytes() == path.read_bytes()


def test_writing_hides_small_counts(tmp_path):
    result = result_of(
        patients_from({"A": (90, 70, 200, 900), "B": (80, 50, 150, 700), "Rare": (1, 0, 0, 2)})
    )
    assert "Rare" not in write_result(result, tmp_path).read_text()
    assert read_results([tmp_path])[0].scores.groups[2].rows is None


def changed(result, part, **update):
    return result.model_copy(update={part: getattr(result, part).model_copy(update=update)})


def test_every_condition_makes_another_board(exact):
    run = {
        "preset": "paper",
        "seed": 1,
        "folds": 3,
        "min_count": 1,
        "trials": 5,
        "split": "site",
        "repeats": 2,
        "intersect": ["race*gender"],
        "prepare": {"imputer": "mean"},
    }
    others = [changed(exact, "run", **{key: value}) for key, value in run.items()]
    others += [changed(exact, "cohort", fingerprint="ffff"), changed(exact, "cohort", simulated=True)]
    others += [exact.model_copy(update={key: "trial"}) for key in ("dataset", "task", "level")]
    others += [
        changed(exact, "decisions", operating_point="f1"),
        exact.model_copy(update={"format_version": 1}),
    ]
    for owner in ("ward", "f1"):
        plugins = {**exact.run.plugins, owner: PluginUse(version="1", settings={"a": 1})}
        others.append(changed(exact, "run", plugins=plugins))
    assert len({board_key(result) for result in (exact, *others)}) == len(others) + 1
    assert board_key(changed(exact, "run", device="cuda", libraries={})) == board_key(exact)


def test_rows_get_safe_names_of_their_own_and_a_rerun_replaces_its_file(exact, tmp_path):
    labels = ["erm (a=1)", "erm (a=-1)", "ERM (a=1)", "../../x", "名前", "x" * 500, "x" * 501]
    for label in labels * 2:
        write_result(exact.model_copy(update={"label": label}), tmp_path)
    names = [path.name for path in tmp_path.iterdir()]
    assert len(names) == len(labels)
    assert all(name.isascii() and name.islower() and len(name) < 200 for name in names)


def test_copies_merge_and_conflicts_name_both_files(exact, tmp_path):
    mine = write_result(exact, tmp_path)
    shutil.copy(mine, tmp_path / "copy.json")
    (tmp_path / "._copy.json").write_bytes(b"\0")
    assert len(read_results([tmp_path, mine])) == 1
    theirs = write_result(result_of(random_patients(skill=1)), tmp_path / "theirs")
    with pytest.raises(UserError, match="different scores") as refusal:
        read_results([mine, theirs])
    assert str(mine) in str(refusal.value) and str(theirs) in str(refusal.value)


@pytest.mark.parametrize(
    ("where", "value", "complaint"),
    [
        ("format_version", 3, "Upgrade fairbench"),
        ("format_version", "1", "no format_version"),
        ("patient_ids", [1, 2], "patient_ids"),
        ("dataset", "a; b", "not the name of a plugin"),
        ("run", None, "only one of cohort and run"),
        ("run.command", "echo hello", "not a `fairbench run`"),
        ("run.command", "fairbench run 'open", "quotation"),
        ("run.prepare", {"a": json.loads("[" * 30 + "]" * 30)}, "nested"),
        ("scores.metrics.auroc.value", 1.2, "auroc lies outside"),
        ("scores.metrics.auroc.value", float("nan"), "auroc.value"),
        ("scores.metrics.auroc.low", 0.999, "ends before it starts"),
        ("scores.metrics.auroc.replicates", "junk", "replicates"),
        ("scores.groups.0.events", 10**6, "larger than the total"),
        ("scores.groups.0.events", 7, "count from 1 to 10"),
        ("scores.banded", False, "exact figures of a cohort that is not open"),
        ("scores.metrics.eo.excess.value", 2, "eo lies outside"),
        ("cohort.patients", -1, "patients"),
        ("cohort.flow.0.1", 4, "count from 1 to 10"),
        ("cohort.counts", {"Dropped": 2}, "count from 1 to 10"),
    ],
)
def test_a_bad_file_is_refused_by_name(exact, tmp_path, where, value, complaint):
    path = write_result(exact, tmp_path)
    content = holder = json.loads(path.read_text())
    *parents, last = (int(key) if key.isdigit() else key for key in where.split("."))
    for key in parents:
        holder = holder[key]
    holder[last] = value
    path.write_text(json.dumps(content))
    with pytest.raises(UserError, match=complaint) as refusal:
        read_results([tmp_path])
    assert path.name in str(refusal.value)


@pytest.mark.parametrize(
    "content",
    [b"", b"[]", b'{"format_version": 1', b"\xff\xfe\xfd", b"[" * 100_000, b" " * (6 << 20), b"9" * 9000],
    ids=["empty", "list", "cut", "binary", "deep", "large", "number"],
)
def test_something_else_is_refused_by_name(tmp_path, content):
    (tmp_path / "other.json").write_bytes(content)
    with pytest.raises(UserError, match=r"other\.json is not a valid result file"):
        read_results([tmp_path])


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(UserError, match="nowhere does not exist"):
        read_results([tmp_path / "nowhere"])


def test_a_file_of_format_1_still_opens_and_makes_a_board(tmp_path):
    """Written by release 0.1.0 from simulated patients. Never regenerate it."""
    sample = Path(__file__).with_name("result-format-1.json")
    (result,) = read_results([sample])
    assert (result.dataset, result.label) == ("mimic4-simulated", "reweighing (race)")
    assert result.scores.metrics["auroc"].value == pytest.approx(0.622, abs=0.0005)
    stored, read = json.loads(sample.read_text()), result.model_dump(mode="json", exclude_defaults=True)
    assert read == stored | {"decisions": {"operating_point": "f1"}}
    assert "mimic4-simulated--delirium.md" in build_leaderboard(sample, out=tmp_path).read_text()
