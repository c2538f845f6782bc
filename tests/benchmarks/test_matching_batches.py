"""Encoding each distinct patient and criterion once, against encoding them again for every pair."""

import time
from dataclasses import replace

import numpy as np
import torch

from fairbench.discovery.registry import installed
from fairbench.testing import made_up_training
from fairbench_plugins.methods.matching.ragged import Ragged

PATIENTS = 32


def with_nothing_shared(method, inputs):
    """The same pairs, each with its own copy of the record and of the criterion's tokens."""
    pairs, each = inputs.pairs, np.arange(len(inputs))
    copies = replace(
        inputs,
        demographics=inputs.demographics[pairs.record],
        static=None,
        raw=inputs.raw.take(pairs.record),
        pairs=replace(pairs, record=each),
    )
    examples = method.read(copies)
    rows, owner, _ = examples.texts.tokens_of.select(examples.texts.text)
    texts = replace(
        examples.texts,
        tokens=examples.texts.tokens[rows],
        tokens_of=Ragged(owner, len(each)),
        text=each,
    )
    return replace(examples, texts=texts)


def test_a_training_step(benchmark, tmp_path):
    dataset, plugin = installed().dataset("stroke_trials-simulated"), installed().method("compose")
    dataset.simulate(dataset.settings(patients=200), tmp_path)
    cohort = dataset.factory(dataset.settings()).load(tmp_path)["matching"]
    data, test = made_up_training(plugin.needs, cohort=cohort)
    method = plugin.factory(plugin.settings(epochs=1))
    method.fit(data)
    batch = test.inputs.take(np.flatnonzero(test.inputs.pairs.record < PATIENTS))

    def step(examples):
        logits = method.network(examples, np.arange(examples.records)).logits
        logits.square().mean().backward()
        return logits.detach()

    def cpu_time(examples):
        start = time.process_time()
        step(examples)
        return time.process_time() - start

    shared, copied = method.read(batch), with_nothing_shared(method, batch)
    torch.testing.assert_close(benchmark(step, shared), step(copied), atol=1e-4, rtol=0)
    once, per_pair = (min(cpu_time(examples) for _ in range(3)) for examples in (shared, copied))
    benchmark.extra_info["ratio"] = per_pair / once
    print(f"\nA step on {len(batch):,} pairs is {per_pair / once:.1f} times as fast as encoding by pair.")
