"""`joint_thresholds` on the open datasets: against its base, and against Fairlearn at Fairlearn's workload.

These print the tables in docs/methods/joint_thresholds.md. They take about ten minutes.
"""

import pytest

import fairbench
from fairbench.results.wording import points, with_interval
from fairbench.scoring.paired import estimate_change
from fairbench.support import tables

FOLDERS = {"diabetes130": "diabetes-130", "challenge2012": "challenge-2012", "neiss": "neiss"}
WEIGHTS = (0.25, 1, 2, 8, 32)
SAME_SHARE, REPEATS = 0.003, 3


def show(title, header, rows):
    print("\n" + tables.render([tables.Table(title, header, rows)], "markdown"))


def change(after, before):
    found = estimate_change(after, before, REPEATS)
    return (
        f"{points(found.size)} ({points(found.size - found.margin)} to {points(found.size + found.margin)})"
    )


@pytest.mark.parametrize("dataset", FOLDERS)
def test_against_its_base(open_data, dataset):
    report = fairbench.run(
        ["gbdt", "joint_thresholds"], dataset, data=open_data(FOLDERS[dataset]), repeats=REPEATS
    )
    base, joint = (result.scores.metrics for result in report.results)
    assert joint["auroc"].value == base["auroc"].value
    assert joint["flagged"].value == pytest.approx(base["flagged"].value, abs=SAME_SHARE)
    pairs = {
        "Sensitivity": (base["sensitivity"], joint["sensitivity"]),
        "Excess EO": (base["eo"].excess, joint["eo"].excess),
    }
    for name, part in base["eo"].by_attribute.items():
        pairs[f"By {name}"] = (part.excess, joint["eo"].by_attribute[name].excess)
    rows = [[name, *map(with_interval, pair), change(*reversed(pair))] for name, pair in pairs.items()]
    rows.append(
        ["Pooled EO less chance", *(points(m["eo"].value - m["eo"].chance) for m in (base, joint)), ""]
    )
    show(dataset, ["Figure", "gbdt", "joint_thresholds", "Change"], rows)


@pytest.mark.parametrize("dataset", FOLDERS)
def test_against_fairlearn(open_data, dataset, attribute="age"):
    study = {"dataset": dataset, "data": open_data(FOLDERS[dataset])}
    (peer,) = fairbench.run("fairlearn", **study, set={"fairlearn.attribute": attribute}).results
    share = round(peer.scores.metrics["flagged"].value, 3)
    study["operating_point"] = f"flagged={share}"
    results = [*fairbench.run("gbdt", **study).results, peer]
    settings = {"joint_thresholds.attribute": attribute}
    results += fairbench.ablate("sweep", "joint_thresholds.weight", WEIGHTS, **study, set=settings).results
    rows = []
    for result in results:
        metrics, gap = result.scores.metrics, result.scores.metrics["eo"].by_attribute[attribute]
        assert metrics["flagged"].value == pytest.approx(share, abs=SAME_SHARE)
        rows.append(
            [
                result.label,
                points(metrics["sensitivity"].value),
                with_interval(gap.excess),
                points(gap.value - gap.chance),
            ]
        )
    show(
        f"{dataset}, with {share:.1%} flagged",
        ["Method", "Sensitivity", f"Excess EO by {attribute}", "Pooled less chance"],
        rows,
    )
