import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_recall_curve, roc_curve

from fairbench import OperatingPoint, UserError, best_f1_threshold, share_threshold


def tied(seed):
    rng = np.random.default_rng(seed)
    scores = rng.random(60).round(1)
    return (rng.random(60) < scores / 2).astype(int), scores


@pytest.mark.parametrize("seed", range(10))
def test_the_threshold_reaches_the_best_f1_on_scikit_learns_curve(seed):
    labels, scores = tied(seed)
    precision, recall, _ = precision_recall_curve(labels, scores)
    best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12))
    assert f1_score(labels, scores >= best_f1_threshold(labels, scores)) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("wanted", [0.5, 0.8, 1])
def test_a_sensitivity_is_met_at_the_first_point_of_scikit_learns_curve(seed, wanted):
    labels, scores = tied(seed)
    scores = scores - 0.5
    _, reached, thresholds = roc_curve(labels, scores, drop_intermediate=False)
    found = OperatingPoint.parse(f"sensitivity={wanted}").threshold(labels, scores)
    assert np.array_equal(scores >= found, scores >= thresholds[np.argmax(reached >= wanted)])


@pytest.mark.parametrize(
    ("share", "flagged"), [(0.04, 0), (0.1, 1), (0.24, 1), (0.26, 4), (0.69, 4), (0.9, 10)]
)
def test_a_share_never_splits_ties(share, flagged):
    scores = np.array([0.9, 0.5, 0.5, 0.5, *[0.2] * 6])
    assert np.sum(scores >= share_threshold(scores, share)) == flagged


def test_neighbouring_floats_are_told_apart():
    scores = np.array([1.0, np.nextafter(1.0, 2)])
    assert np.sum(scores >= share_threshold(scores, 0.5)) == 1


@pytest.mark.parametrize("text", ["flagged=0.1", " Flagged = .10", "flagged=10%"])
def test_spellings_of_one_point(text):
    assert str(OperatingPoint.parse(text)) == "flagged=0.1"


@pytest.mark.parametrize("text", ["flagged", "flagged=10", "risk=0", "risk=nan", "f1=0.5", "youden", 0.3])
def test_a_wrong_point_shows_a_right_one(text):
    with pytest.raises(UserError, match=r"(flagged=0\.1|risk=0\.2)"):
        OperatingPoint.parse(text)
