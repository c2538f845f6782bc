"""Exact results, as a run hands them to the store, from chosen confusion counts."""

from functools import cache

import numpy as np
import pandas as pd

from fairbench.results.schema import CohortSummary, GroupSize, PluginUse, Provenance, Result
from fairbench.scoring import Outcomes, Predictions, score
from fairbench_plugins.metrics import fairbench_metrics


@cache
def built_in_metrics():
    return {plugin.name: plugin.factory(plugin.settings()) for plugin in fairbench_metrics()}


def patients_from(cells):
    """`{group: (tp, fn, fp, tn)}` as the rows of a cohort whose one attribute is race."""
    kinds = [(1, 1), (1, 0), (0, 1), (0, 0)]
    rows = [(group, *kinds[k]) for group, counts in cells.items() for k in range(4) for _ in range(counts[k])]
    return pd.DataFrame(rows, columns=["race", "label", "decision"]).assign(
        score=lambda f: 0.2 + 0.6 * f.decision
    )


def random_patients(size=3000, *, skill=1.5, skew=0.0, noise_seed=0, groups=("Asian", "Black", "White")):
    """The same cohort whatever the method. `skew` lowers the scores of the second group."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"race": random.choice(groups, size), "gender": random.choice(["Female", "Male"], size)}
    )
    frame["label"] = (random.random(size) < 0.35).astype(int)
    logit = skill * (frame.label - 0.5) + np.random.default_rng(noise_seed + 1).normal(size=size)
    logit -= skew * (frame.race == groups[1])
    return frame.assign(score=1 / (1 + np.exp(-logit)), decision=(logit > 0).astype(int))


def result_of(
    frame,
    method="erm",
    *,
    resamples=0,
    min_count=11,
    intersections=(),
    cohort=None,
    run=None,
    patients=None,
    folds=1,
    **fields,
):
    attributes = frame.drop(columns=["label", "decision", "score"])
    dataset = fields.pop("dataset", "ward")
    is_open = fields.pop("open", dataset.endswith("-simulated"))
    patients = np.arange(len(frame)) if patients is None else patients
    scores = score(
        Outcomes(
            labels=frame.label.to_numpy(), attributes=attributes, patients=patients, folds=patients % folds
        ),
        Predictions(scores=frame.score.to_numpy(), decisions=frame.decision.to_numpy()),
        built_in_metrics(),
        resamples=resamples,
        min_count=min_count,
        intersections=intersections,
        private=not is_open,
    )
    summary = {
        "kind": "outcome",
        "simulated": dataset.endswith("-simulated"),
        "release": "",
        "fingerprint": "0123abcd",
        "patients": len(frame),
        "examples": len(frame),
        "positives": int(frame.label.sum()),
        "modalities": ["demographics", "static"],
        "flow": [("Admitted", len(frame) + 500), ("Adults", len(frame))],
        "counts": {},
        "groups": [
            GroupSize(attribute=g.attribute, group=g.group, examples=g.rows, positives=g.events)
            for g in scores.groups
            if "*" not in g.attribute
        ],
        "remarks": [],
    }
    provenance = {
        "command": f"fairbench run --method {method} --dataset {dataset}",
        "preset": "fast",
        "seed": 0,
        "folds": 5,
        "min_count": min_count,
        "trials": 0,
        "tuned": [],
        "device": "cpu",
        "prepare": {},
        "plugins": {name: PluginUse(version="1", settings={}) for name in (dataset, method)},
        "quality": {},
        "libraries": {"fairbench-clinical": "0.1.0"},
    }
    return Result(
        **{"dataset": dataset, "task": "readmission", "method": method, "label": method, **fields},
        open=is_open,
        scores=scores,
        cohort=CohortSummary(**summary | (cohort or {})),
        run=Provenance(**provenance | (run or {})),
    )
