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


def two_attribute_part(size, seed=0):
    """Race and sex are independent, and each shifts the outcome's log-odds. One site treats everyone."""
    random = np.random.default_rng(seed)
    race, sex, illness = (
        random.integers(3, size=size),
        random.integers(2, size=size),
        random.normal(size=size),
    )
    labels = 1.5 * illness + (race - 1) + 1.6 * (sex - 0.5) + random.logistic(size=size) > 0.5
    inputs = Inputs(
        demographics=np.column_stack([np.eye(3)[race], sex]).astype(np.float32),
        static=(illness[:, None] + random.normal(size=(size, 6))).astype(np.float32),
    )
    attributes = pd.DataFrame({"race": GROUPS[race], "sex": np.array(["f", "m"])[sex], "site": "only"})
    return Part(inputs=inputs, labels=labels.astype(int), attributes=attributes, patients=np.arange(size))


def two_attribute_training(size=1500, validation=400):
    return Training(train=two_attribute_part(size, 1), validation=two_attribute_part(validation, 2))


def odds_gaps(method, part):
    """For each attribute, the range of its groups' rates of flagging within a label, averaged over labels."""
    scores = method.predict(part.inputs)
    flagged = pd.Series(scores > np.quantile(scores, 1 - part.labels.mean()))
    rates = {name: flagged.groupby([part.labels, part.attributes[name]]).mean() for name in ("race", "sex")}
    return pd.Series({name: rate.groupby(level=0).agg(np.ptp).mean() for name, rate in rates.items()})
