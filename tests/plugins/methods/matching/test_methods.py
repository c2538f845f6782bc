from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from fairbench import MATCH, MISMATCH, Needs
from fairbench.discovery.registry import installed
from fairbench.testing import made_up_cohort, made_up_training

pytestmark = pytest.mark.usefixtures("word_encoder")
NEEDS = Needs(kind="matching", raw_records=True, note_embeddings=False)


def fitted(name, data, **settings):
    plugin = installed().method(name)
    method = plugin.factory(plugin.settings(**{"epochs": 2, "batch_size": 40, **settings}))
    method.fit(data)
    return method


def error_rate(method, part):
    return np.mean(method.predict(part.inputs).argmax(1) != part.labels)


@pytest.fixture(scope="module")
def parts():
    return made_up_training(NEEDS)


def test_fairpm_at_weight_zero_is_compose(parts):
    data, test = parts
    compose = fitted("compose", data).predict(test.inputs)
    assert np.array_equal(fitted("fairpm", data, attribute="race", weight=0).predict(test.inputs), compose)
    assert not np.allclose(fitted("fairpm", data, attribute="race").predict(test.inputs), compose)


def test_default_weight_follows_the_attribute(parts):
    assert fitted("fairpm", parts[0], attribute="race,gender,race*gender", epochs=1).weights == [2, 4, 2]


def test_the_constraint_on_several_attributes_is_the_mean_of_each_ones(parts):
    def loss(attribute):
        method.settings = method.settings.model_copy(update={"attribute": attribute})
        method.setup(parts[0])
        return method.step(np.arange(40)).item()

    method = fitted("fairpm", parts[0], attribute="race", tolerance=0, epochs=1)
    race, gender, both, crossed = map(loss, ("race", "gender", "race,gender", "race*gender"))
    assert both == pytest.approx((race + gender) / 2) and len({race, gender, both, crossed}) == 4


def test_compose_reads_the_patient_and_the_control_cannot(parts):
    data, test = parts
    control = fitted("criterion_only", data, epochs=5)
    scores, criterion = control.predict(test.inputs), test.inputs.pairs.criterion
    assert all(np.ptp(scores[criterion == each], axis=0).max() < 1e-6 for each in set(criterion))
    assert (
        error_rate(fitted("compose", data, epochs=25, batch_size=20), test) < 0.15 < error_rate(control, test)
    )


def skewed_training():
    """Half of the women's labels are noise, so that their discrepancy loss is the higher."""
    cohort = made_up_cohort("matching", patients=400)
    random = np.random.default_rng(0)
    noisy = (cohort.attributes["gender"] == "Female").to_numpy() & (random.random(len(cohort)) < 0.5)
    labels = np.where(noisy, random.choice([MATCH, MISMATCH], len(cohort)), cohort.labels)
    return made_up_training(NEEDS, cohort=replace(cohort, labels=labels))[0]


@pytest.mark.parametrize("by_kind", [False, True])
def test_gap_in_discrepancy_falls_as_the_weight_grows(by_kind):
    data, gaps = skewed_training(), []
    for weight in (0, 0.5, 4):
        method = fitted(
            "fairpm", data, attribute="gender", weight=weight, by_kind=by_kind, epochs=15, batch_size=80
        )
        with torch.no_grad():
            judged = method.network(method.examples, np.arange(method.examples.records))
            losses, known = method.discrepancies(judged)
        groups = method.groups[0][judged.examples]
        gaps.append(abs(losses[known & (groups == 0)].mean() - losses[known & (groups == 1)].mean()).item())
    assert gaps[0] > gaps[1] > gaps[2] and gaps[2] < gaps[0] / 2


def test_the_adversary_learns_less_as_its_weight_grows():
    data, losses = skewed_training(), []
    for alpha in (0, 5):
        method = fitted("compose_alc", data, attribute="gender", alpha=alpha, epochs=15)
        with torch.no_grad():
            losses.append(method.loss(method.network(method.examples, np.arange(method.examples.records)))[1])
    assert losses[0] < losses[1]


class ReadBacks(TorchDispatchMode):
    """Counts the operations whose value, or whose shape, the host would have to wait for."""

    count = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation is torch.ops.aten.index.Tensor:
            self.count += any(index is not None and index.dtype == torch.bool for index in args[1])
        else:
            self.count += bool(
                {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {*operation.tags}
            )
        return operation(*args, **(kwargs or {}))


@pytest.mark.parametrize("name", ["criterion_only", "compose", "fairpm", "compose_alc"])
def test_training_reads_nothing_back_from_the_device_in_a_step(parts, name):
    settings = {"attribute": "race"} if name in ("fairpm", "compose_alc") else {}
    counts = []
    for batch_size in (1000, 40):
        with ReadBacks() as read_backs:
            fitted(name, parts[0], epochs=1, batch_size=batch_size, **settings)
        counts.append(read_backs.count)
    # The epoch's validation loss is read, however many steps it had.
    assert counts[0] == counts[1] > 0


def test_a_step_runs_on_a_device_that_holds_no_values(parts):
    """On the CPU, `tolist` and `numpy` pass unseen. On the meta device they fail."""
    method = fitted("fairpm", parts[0], epochs=1, attribute="race", by_kind=True)
    method.network.to("meta")
    method.device = "meta"
    method.examples = method.read(parts[0].train.inputs)
    loss = method.step(np.arange(20))
    loss.backward()
    assert loss.is_meta and method.network.criteria.kinds.grad.is_meta


def test_a_prediction_depends_on_no_other_row(parts):
    data, test = parts
    method = fitted("compose", data)
    scores = method.predict(test.inputs)
    for rows in (np.random.default_rng(0).permutation(len(test))[:57], np.array([5])):
        np.testing.assert_allclose(method.predict(test.inputs.take(rows)), scores[rows], atol=1e-5)


def test_unseen_criteria_codes_and_categories(parts):
    data, test = parts
    pairs, raw = test.inputs.pairs, test.inputs.raw
    table = pairs.criteria.table.assign(text=["New", "Also new", "Never seen before", "New"])
    pairs = replace(pairs, criteria=replace(pairs.criteria, table=table))
    static, method = raw.static.assign(admission="transfer", glucose=1e9), fitted("compose", data)
    for codes in (raw.codes.assign(level_4="Rare"), raw.codes.assign(kind="device"), raw.codes[:0]):
        scores = method.predict(
            replace(test.inputs, pairs=pairs, raw=replace(raw, codes=codes, static=static))
        )
        np.testing.assert_allclose(scores.sum(1), 1)


def test_without_our_extensions_only_codes_and_demographics_are_read(parts):
    data, test = parts
    raw = test.inputs.raw
    altered = replace(
        test.inputs, raw=replace(raw, static=raw.static.assign(glucose=50.0), notes=["Well."] * len(raw))
    )
    for switches, same in (
        ({"measurements": False, "notes": False}, True),
        ({"notes": False}, False),
        ({"measurements": False}, False),
    ):
        method = fitted("compose", data, epochs=1, **switches)
        assert np.array_equal(method.predict(altered), method.predict(test.inputs)) == same


def test_each_patient_and_criterion_is_encoded_once(parts):
    method, sizes = fitted("compose", parts[0], epochs=1, pull="inclusion"), {}
    for name, layer in (("texts", method.network.criteria.query), ("patients", method.slots[0])):
        layer.register_forward_hook(lambda _, __, output, name=name: sizes.update({name: len(output)}))
    assert len(method.network(method.examples, np.arange(10)).logits) == 40
    assert sizes == {"texts": 4, "patients": 10}
