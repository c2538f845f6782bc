"""Prepared inputs in which the outcome's rate depends on the group, and helpers to fit methods on them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fairbench import AttributeSettings, Inputs, Part, Training
from fairbench.discovery.registry import installed

GROUPS = np.array(["a", "b", "c"])
ALL_BLOCKS = ("demographics", "static", "series", "series_mask", "notes")


def planted_part(size, seed=0, blocks=("demographics", "static"), shares=(0.4, 0.3, 0.3)):
    random = np.random.default_rng(seed)
    group, illness = random.choice(3, size, p=shares), random.normal(size=size)
    labels = 1.5 * illness + 1.2 * (group - 1) + random.logistic(size=size) > 0.5
    made = {
        "demographics": np.eye(3)[group],
        "static": illness[:, None] + random.normal(size=(size, 6)),
        "series": illness[:, None, None] + random.normal(size=(size, 4, 3)),
        "series_mask": random.random((size, 4, 3)) < 0.7,
        "notes": illness[:, None] + random.normal(size=(size, 8)),
    }
    attributes = pd.DataFrame({"race": GROUPS[group]})
    inputs = Inputs(**{name: made[name].astype(np.float32) for name in blocks}, attributes=attributes)
    return Part(inputs=inputs, labels=labels.astype(int), attributes=attributes, patients=np.arange(size))


def swapped(inputs):
    """Everyone moved to one of the other two groups."""
    if inputs.demographics is None:
        return inputs
    moved = (inputs.demographics.argmax(1) + np.random.default_rng(0).integers(1, 3, len(inputs))) % 3
    return replace(inputs, demographics=np.eye(3, dtype=np.float32)[moved])


def planted_training(size=1500, validation=400, **options):
    train = planted_part(size, 1, **options)
    return Training(
        train=train, validation=planted_part(validation, 2, **options), counterparts=swapped(train.inputs)
    )


def built(name, **settings):
    plugin = installed().method(name)
    if issubclass(plugin.settings, AttributeSettings):
        settings = {"attribute": "race", **settings}
    return plugin.factory(plugin.settings(**settings))


def fitted(name, data, **settings):
    method = built(name, **settings)
    method.fit(data)
    return method


def swap_effect(method, inputs):
    return np.abs(method.predict(inputs) - method.predict(swapped(inputs))).mean()
