"""Tries to recover small counts from published results, as a reader who knows the totals would."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

from fairbench.results.privacy import exposure, publish
from tests.fairbench.made_up_results import patients_from, result_of

CELLS = TP, FN, FP, TN = np.eye(4)
SUMS = (TP, FN, FP, TN, TP + FN, FP + TN, TP + FP, FN + TN, FN + FP, TP + TN, TP + FN + FP + TN)


def random_cohort(random):
    size = int(random.choice([31, 80, 300, 1500, 6000]))
    frame = pd.DataFrame(
        {
            name: random.choice(
                [f"{name}{g}" for g in range(groups)], size, p=random.dirichlet([0.7] * groups)
            )
            for name, groups in {"race": random.integers(3, 7), "gender": random.integers(2, 4)}.items()
        }
    )
    return frame.assign(label=(random.random(size) < random.uniform(0.05, 0.6)).astype(int))


def with_decisions(frame, random):
    hits, alarms = random.uniform(0.3, 1), random.uniform(0, 0.4)
    decision = (random.random(len(frame)) < np.where(frame.label, hits, alarms)).astype(int)
    return frame.assign(decision=decision, score=random.random(len(frame)))


def confusion(frame):
    return np.bincount(2 * (1 - frame.label) + (1 - frame.decision), minlength=4)


def known_sums(results, frames, attribute):
    """Every exact figure, as a row of weights on the unknown cells `[method, group, cell]`."""
    names = sorted(set(frames[0][attribute]))
    methods, groups = np.eye(len(results)), np.eye(len(names))
    rows = []
    for method, result in zip(methods, results, strict=True):
        if result.cohort.positives is not None:
            rows += [np.kron(method, np.kron(groups.sum(0), total)) for total in (TP + FN, FP + TN)]
        # Any other attribute, or F1 with accuracy, may give the whole confusion matrix.
        if result.scores.metrics["f1"].value is not None and min(confusion(frames[method.argmax()])) > 10:
            rows += [np.kron(method, np.kron(groups.sum(0), cell)) for cell in CELLS]
        rows.append(np.kron(method, np.kron(groups.sum(0), SUMS[-1])))
        for group in result.scores.groups:
            if group.attribute == attribute and group.group in names:
                shown = [SUMS[-1]] * (group.rows is not None) + [TP + FN] * (group.events is not None)
                shown += list(CELLS) * (group.accuracy is not None)
                rows += [np.kron(method, np.kron(groups[names.index(group.group)], sum_)) for sum_ in shown]
    # Methods see the same patients.
    rows += [
        np.kron(methods[0] - methods[1], np.kron(g, sum_)) for g in groups for sum_ in (TP + FN, FP + TN)
    ]
    truth = [confusion(frame[frame[attribute] == name]) for frame in frames for name in names]
    return np.array(rows), np.concatenate(truth), groups, methods


def recovered(results, frames, attribute):
    """The small cells of one group or two together that the published equations determine."""
    known, truth, groups, methods = known_sums(results, frames, attribute)
    unions = [*groups, *map(sum, combinations(groups, 2))]
    targets = np.array(
        [np.kron(m, np.kron(g, s)) for m, g, s in product(methods, unions, SUMS[:6] + SUMS[-1:])]
    )
    determined = np.abs(targets - targets @ np.linalg.pinv(known) @ known).max(1) < 1e-6
    return [count for count in targets[determined] @ truth if 1 <= count <= 10]


def test_no_small_cell_follows_from_the_figures_of_two_methods():
    exposed_before = 0
    for seed in range(60):
        random = np.random.default_rng(seed)
        cohort = random_cohort(random)
        frames = [with_decisions(cohort, random) for _ in range(2)]
        exact = [result_of(frame, min_count=random.choice([1, 11]).item()) for frame in frames]
        results = [publish(result) for result in exact]
        exposed_before += bool(recovered(exact, frames, "race"))
        assert not any(map(exposure, results)), seed
        assert results[0].cohort == results[1].cohort
        assert not recovered(results, frames, "race") + recovered(results, frames, "gender"), seed
    assert exposed_before > 40


def fitting_counts(result, cells, secret):
    """Every count of the secret group's true positives that fits its published TPRs and their gap."""
    shown = {group.group: group.tpr for group in result.scores.groups}
    events = np.array([tp + fn for tp, fn, *_ in cells.values()])
    options = [
        [tp for tp in range(size + 1) if shown[name] is None or abs(tp / size - shown[name]) < 1e-9]
        for name, size in zip(cells, events, strict=True)
    ]
    tables = np.stack(np.meshgrid(*options), -1).reshape(-1, len(cells))
    tables = tables[tables.sum(1) == sum(counts[0] for counts in cells.values())]
    gap = result.scores.metrics["equal_opportunity"]
    rates = tables / events
    gaps = np.mean([np.abs(rates[:, a] - rates[:, b]) for a, b in combinations(range(len(cells)), 2)], 0)
    fits = np.ones(len(tables), bool)
    for value in {gap.value, gap.by_attribute["race"].value} - {None}:
        fits &= np.abs(gaps - value) <= (0.005 if value == round(value, 2) else 0) + 1e-9
    return set(tables[fits, list(cells).index(secret)])


@pytest.mark.parametrize(("groups", "most_settled"), [(2, 0), (3, 2), (4, 2)])
def test_a_gap_seldom_settles_a_small_cell(groups, most_settled):
    """A rounded gap over three or more hidden groups narrows their counts, and can settle one."""
    settled = 0
    for seed in range(100):
        random = np.random.default_rng(seed)
        cells = {
            f"G{g}": (*random.integers(21, 45, 2), *random.integers(60, 200, 2)) for g in range(groups - 1)
        }
        cells["Secret"] = (random.integers(1, 11), random.integers(11, 20), 30, 50)
        exact = result_of(patients_from(cells))
        assert fitting_counts(exact, cells, "Secret") == {cells["Secret"][0]}
        settled += len(fitting_counts(publish(exact), cells, "Secret")) == 1
    assert settled <= most_settled


def test_no_two_steps_of_a_flow_differ_by_a_small_count():
    frame = patients_from({"A": (20, 20, 30, 30)})
    exact, random = result_of(frame), np.random.default_rng(0)
    for _ in range(300):
        flow = len(frame) + np.cumsum([0, *random.choice([0, 1, 4, 10, 11, 300], 6)])[::-1]
        cohort = exact.cohort.model_copy(update={"flow": [(str(i), int(n)) for i, n in enumerate(flow)]})
        steps = publish(exact.model_copy(update={"cohort": cohort})).cohort.flow
        shown = [count for _, count in steps if count is not None]
        assert shown[-1] == len(frame)
        assert not any(1 <= a - b <= 10 for a, b in combinations(shown, 2))
