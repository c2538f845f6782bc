import numpy as np
import pandas as pd
import pytest

from fairbench.scoring import Scores, compare, score
from fairbench.scoring.paired import holm
from tests.fairbench.scoring.cohorts import built_in, observed, predictions_frame


@pytest.fixture(scope="module")
def frame():
    frame = predictions_frame(6000, patients=4000)
    fair, noise = frame["score"], np.random.default_rng(1).normal(size=len(frame))
    return frame.assign(
        biased=np.where(frame["gender"] == "F", fair * 0.7, fair),
        lifted=fair,
        levelled=fair * 0.7,
        twin=fair + noise * 0.002,
        noisy=fair + noise * 0.1,
        nobody=0.0,
        everybody=1.0,
    )


def scored(frame, column, **options):
    """Through JSON, as a leaderboard reads them."""
    scores = score(*observed(frame, column), built_in(), resamples=200, **options)
    return Scores.model_validate_json(scores.model_dump_json())


@pytest.fixture(scope="module")
def rows(frame):
    return {column: scored(frame, column) for column in frame.columns[5:]}


def test_pairing_finds_a_difference_that_overlapping_intervals_hide(rows):
    comparison = compare({name: rows[name] for name in ("lifted", "noisy")})
    assert rows["noisy"].metrics["auroc"].high > rows["lifted"].metrics["auroc"].value - 0.02
    assert comparison.beats("lifted", "noisy", "auroc") and not comparison.beats("noisy", "lifted", "auroc")


def test_near_copies_tie_on_everything(rows):
    comparison = compare(rows)
    assert {d.winner for d in comparison.differences if {d.first, d.second} == {"lifted", "twin"}} == {None}
    assert {"lifted", "twin"} <= set(comparison.leaders("auroc")) <= {"lifted", "twin", "levelled"}


def test_gaps_are_compared_by_their_excess(rows):
    difference = compare(rows).between("biased", "lifted", "eo")
    biased, lifted = (rows[name].metrics["eo"].excess for name in ("biased", "lifted"))
    assert difference.difference == pytest.approx(biased.value - lifted.value)
    assert difference.winner == "lifted"


def test_a_difference_that_the_folds_do_not_share_is_no_win(rows):
    def with_folds(name, *by_fold):
        auroc = rows[name].metrics["auroc"]
        metrics = {"auroc": auroc.model_copy(update={"by_fold": [auroc.value + shift for shift in by_fold]})}
        return rows[name].model_copy(update={"metrics": metrics})

    steady = with_folds("lifted", 0, 0, 0, 0, 0)
    for shifts, winner in [((0.001, -0.001, 0, 0, 0), "one"), ((0.1, -0.1, 0.05, -0.05, 0), None)]:
        assert compare({"one": steady, "other": with_folds("noisy", *shifts)}).differences[0].winner == winner


def test_other_metrics_and_other_pairs_do_not_weaken_a_test_against_the_reference(rows):
    alone = {
        name: rows[name].model_copy(update={"metrics": {"f1": rows[name].metrics["f1"]}}) for name in rows
    }
    few, many = (compare(each, "lifted").between("noisy", "lifted", "f1") for each in (alone, rows))
    assert few.p_value == many.p_value


def test_only_closing_a_gap_from_above_is_levelling_down(rows):
    flags = compare(rows, "biased").levelled_down
    assert set(flags) == {"levelled", "nobody"}
    assert flags["levelled"]["eo"] == ["gender"]
    assert compare(rows, "absent").levelled_down == {}


def test_a_gain_for_the_worst_off_is_never_called_levelling_down(frame):
    """Sensitivity rises for women, at the price of more false alarms among them."""
    raised = frame.assign(
        raised=np.where(frame["gender"] == "F", frame["score"] * 0.9, frame["score"] * 0.95)
    )
    comparison = compare({name: scored(raised, name) for name in ("biased", "raised")}, "biased")
    assert comparison.beats("raised", "biased", "eo") and comparison.levelled_down == {}


def test_fewer_false_alarms_for_everyone_is_not_levelling_down(frame):
    """The FPR gap closes because groups improve in it, and the small loss in TPR evens nothing."""
    missed = (frame["label"] == 1) & (frame.index % 5 == 0)
    wrongly_flagged = (frame["label"] == 0) & (frame.index % np.where(frame["gender"] == "F", 7, 25) == 0)
    frame = frame.assign(
        before=1.0 * (frame["label"] | wrongly_flagged), after=1.0 * (frame["label"] & ~missed)
    )
    comparison = compare({name: scored(frame, name) for name in ("before", "after")}, "before")
    assert comparison.beats("after", "before", "eo") and comparison.levelled_down == {}


def test_rows_on_other_resamples_or_rules_are_not_compared(frame, rows):
    others = {"seed": scored(frame, "noisy", seed=1), "rule": scored(frame, "noisy", min_count=1)}
    others["patients"] = scored(frame[1:], "noisy")
    assert compare({"lifted": rows["lifted"], **others}, "lifted").differences == ()


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_groups_that_meet_in_the_middle_by_under_a_point_are_not_levelled_down():
    place, gender = np.tile(np.arange(40_000), 2), np.repeat(["F", "M"], 40_000)
    label = place % 10 == 0

    def flagging(women, men):
        """Every positive, and so many in a thousand of the others."""
        return 1.0 * (label | (place % 1000 < np.where(gender == "F", women, men)))

    columns = {"before": flagging(46, 65), "middle": flagging(55, 56), "down": flagging(64, 65)}
    frame = pd.DataFrame({"patient": np.arange(80_000), "label": 1 * label, "gender": gender, **columns})
    rows = {
        name: score(*observed(frame, name, attributes=["gender"]), built_in(), resamples=200)
        for name in columns
    }
    assert set(compare(rows, "before").levelled_down) == {"down"}
