import json

import pytest

NETWORKS = ["fairpm", "compose", "compose_alc", "criterion_only"]
METHODS = [*NETWORKS, "similarity"]


@pytest.mark.usefixtures("word_encoder")
def test_every_method_is_scored_at_both_levels(cli):
    changes = ["dataset.patients=60", *(f"{method}.epochs=1" for method in NETWORKS)]
    done = cli(
        *("run", "--method", ",".join(METHODS), "--dataset", "stroke_trials"),
        *("--folds", 2, "--jobs", 1, "--format", "json"),
        *(word for change in changes for word in ("--set", change)),
    )
    assert done.status == 0, done.err
    results = json.loads(done.out)["results"]
    assert {(result["method"], result["level"]) for result in results} == {
        (method, level) for method in METHODS for level in ("criterion", "trial")
    }
    assert all(set(result["metrics"]["dp"]["by_attribute"]) == {"race", "gender"} for result in results)


def test_a_dataset_of_the_wrong_kind_gets_those_that_fit(cli):
    done = cli("run", "--method", "fairpm", "--dataset", "mimic4")
    assert done.status == 2
    assert all(name in done.err for name in ("stroke_ist", "stroke_trials", "trialgpt"))
