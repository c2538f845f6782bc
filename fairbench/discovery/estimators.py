"""Methods that are passed to `fairbench.run` as objects: plugin records and scikit-learn classifiers."""

import os
import re
import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairbench.contract.inputs import Inputs, Training
from fairbench.contract.plugins import MethodPlugin
from fairbench.discovery.registry import Registry
from fairbench.support.cache import digest
from fairbench.support.errors import UserError

LONGEST_PARAMETERS = 40


class Classifier:
    """A scikit-learn classifier on every input, flattened."""

    def __init__(self, estimator: Any) -> None:
        from sklearn.base import clone

        self.estimator = clone(estimator)

    def fit(self, data: Training) -> None:
        parameters = self.estimator.get_params()
        unseeded = [name for name in parameters if name.endswith("random_state") and parameters[name] is None]
        self.estimator.set_params(**dict.fromkeys(unseeded, data.seed))
        self.estimator.fit(data.train.inputs.matrix(), data.train.labels)

    def predict(self, inputs: Inputs) -> np.ndarray:
        from scipy.special import expit

        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(inputs.matrix())[:, 1]
        if hasattr(self.estimator, "decision_function"):
            return expit(self.estimator.decision_function(inputs.matrix()))
        return self.estimator.predict(inputs.matrix())


def register_objects(methods: Sequence[Any], installed: Registry) -> tuple[dict[str, str], Registry]:
    """The methods' names, each with an estimator's parameters, and a registry that knows them all."""
    registry, names = Registry(dict(installed.plugins), installed.broken), {}
    for method in methods:
        parameters = "" if isinstance(method, str | MethodPlugin) else _parameters(method)
        if not isinstance(method, str):
            plugin = method if isinstance(method, MethodPlugin) else _as_plugin(method)
            method, copies = plugin.name, 1
            while method in registry.plugins:
                copies += 1
                method = f"{plugin.name}_{copies}"
            # An object's code and state cannot be told from files, so it never reuses a cached result.
            registry.plugins[method] = replace(
                plugin, name=method, version=f"{plugin.version}+{uuid.uuid4().hex}"
            )
        names[method] = parameters
    return names, registry


def _parameters(estimator: Any) -> str:
    """What tells it from its class's defaults, so that its result file replaces no other's."""
    text = " ".join(repr(estimator).partition("(")[2].removesuffix(")").split())
    text = re.sub(r" at 0x\w+", "", text)
    return f"parameters {digest(text)[:6]}" if len(text) > LONGEST_PARAMETERS or os.sep in text else text


def _as_plugin(estimator: Any) -> MethodPlugin:
    if isinstance(estimator, type) or not all(hasattr(estimator, name) for name in ("fit", "get_params")):
        raise UserError(
            "A method must be a name, a MethodPlugin or an instance of a scikit-learn classifier, "
            f"not {'the class itself' if isinstance(estimator, type) else type(estimator).__name__}."
        )
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", type(estimator).__name__).lower()
    return MethodPlugin(
        name=name, summary="A scikit-learn classifier.", factory=lambda _: Classifier(estimator)
    )
