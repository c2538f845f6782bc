"""Tries to recover small counts from published results."""

import json
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from fairbench.results.privacy import exposure, publish
from tests.fairbench.made_up_results import patients_from, result_of

ATTRIBUTES = {"race": 3, "gender": 2}


def small_cohort(seed):
    """300 patients, whose scores are either risks or the decisions themselves."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            name: random.choice(groups, 300, p=random.dirichlet([4] * groups)).astype(str)
            for name, groups in ATTRIBUTES.items()
        }
    )
    label = random.random(300) < random.uniform(0.15, 0.4)
    risk = 1 / (1 + np.exp(1 - 1.5 * label - random.normal(size=300)))
    return frame.assign(
        label=label * 1, decision=(risk > 0.5) * 1, score=risk if seed % 2 else (risk > 0.5) * 1.0
    )


def shown_table(group):
    """The counts (tp, fn, fp, tn) that a reader gets from a group's figures; None for a withheld class."""
    events = group.events if group.events is not None else 5 if group.tpr is None else group.rows - 5
    counts = []
    for rate, size in ((group.tpr, events), (group.fpr, group.rows - events)):
        flagged = None if rate is None else 5 * round(rate * size / 5)
        counts += [None, None] if rate is None else [flagged, size - flagged]
    return events, counts


def band(count):
    return 0 if count == 0 else (count - 1) // 10 * 10 + 5


def options(size, flagged):
    """Every true (flagged, not flagged) of one class of one group that would be published like this."""
    sizes = range(max(size - 4, 0), size + 6) if size else [0]
    pairs = [(hit, total - hit) for total in sizes for hit in range(total + 1)]
    if flagged is None:
        return pairs
    return [
        (hit, miss) for hit, miss in pairs if flagged == (band(hit) if hit <= miss else size - band(miss))
    ]


def possible_counts(result, side):
    """For each group, every pair of counts of one class in some table that fits the whole file."""
    choices = {}
    for group in [*result.scores.groups, result.scores.overall]:
        events, counts = shown_table(group)
        choices.setdefault(group.attribute, {})[group.group] = options(
            [events, group.rows - events][side], counts[2 * side]
        )

    def sums(lists):
        found = {(0, 0)}
        for pairs in lists:
            found = {(a + c, b + d) for (a, b), (c, d) in product(found, pairs)}
        return found

    totals = set.intersection(*(sums(groups.values()) for groups in choices.values()))
    possible = {}
    for attribute, groups in choices.items():
        for name, pairs in groups.items():
            rest = sums(other for key, other in groups.items() if key != name)
            possible[attribute, name] = [
                (a, b) for a, b in pairs if any((a + c, b + d) in totals for c, d in rest)
            ]
    return possible


def test_no_small_count_is_settled_by_listing_every_table_that_fits():
    small = 0
    for seed in range(40):
        frame = small_cohort(seed)
        result = publish(result_of(frame, resamples=0))
        assert not exposure(result)
        assert_figures_follow_from_the_shown_tables(result)
        for side, label in enumerate((1, 0)):
            for (attribute, name), pairs in possible_counts(result, side).items():
                rows = frame[(frame.label == label) & (frame[attribute] == name if attribute else True)]
                truth = (rows.decision.sum(), len(rows) - rows.decision.sum())
                assert truth in pairs
                for count, seen in zip(
                    (*truth, len(rows)), (*zip(*pairs, strict=True), map(sum, pairs)), strict=True
                ):
                    small += 1 <= count <= 10
                    assert not 1 <= count <= 10 or len(set(seen)) > 1
    assert small > 100


def assert_figures_follow_from_the_shown_tables(result):
    """So F1, accuracy and the gaps add nothing to what the tables by group say."""
    metrics, (_, (tp, fn, fp, tn)) = result.scores.metrics, shown_table(result.scores.overall)
    assert metrics["f1"].value == pytest.approx(2 * tp / (2 * tp + fp + fn), abs=0.0051)
    assert metrics["accuracy"].value == pytest.approx((tp + tn) / (tp + fn + fp + tn), abs=0.0051)
    for attribute in ATTRIBUTES:
        tables = [
            shown_table(g)[1] for g in result.scores.groups if g.attribute == attribute and g.tpr is not None
        ]
        gaps = [abs(a[0] / sum(a[:2]) - b[0] / sum(b[:2])) for a, b in combinations(tables, 2)]
        expected = pytest.approx(np.mean(gaps), abs=0.0051) if gaps else None
        assert metrics["equal_opportunity"].by_attribute[attribute].value == expected


def numbers(content, path=""):
    if isinstance(content, dict | list):
        for key, value in content.items() if isinstance(content, dict) else enumerate(content):
            yield from numbers(value, f"{path}.{key}")
    elif isinstance(content, int | float):
        yield path, content


@pytest.mark.parametrize("folds", [1, 5])
@pytest.mark.parametrize("risks", [True, False])
def test_no_figure_of_a_file_follows_a_small_count(folds, risks):
    """Intervals, tests and the excess rest on resamples, which cannot be listed. So the count is varied
    within its band, with the total held, and no published figure may move with it."""
    secrets, files = np.tile(np.arange(1, 11), 3), []
    for seed, secret in enumerate(secrets):
        cells = {"A": (61 - secret, 79 + secret, 60, 200), "Secret": (secret, 28 - secret, 30, 70)}
        frame = patients_from(cells).sample(frac=1, random_state=seed)
        if risks:
            frame["score"] = np.random.default_rng(seed).uniform(0.1, 0.6, len(frame)) + 0.2 * frame.label
        result = publish(result_of(frame, resamples=200, folds=folds))
        files.append(dict(numbers(json.loads(result.model_dump_json()))))
    figures = pd.DataFrame(files).dropna(axis=1)
    varying = figures.loc[:, figures.nunique() > 1]
    assert varying.shape[1] > 30
    assert min(spearmanr(secrets, varying[name]).pvalue for name in varying) > 0.01 / varying.shape[1]
