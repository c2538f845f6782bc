"""Methods that are passed to `fairbench.run` as objects: plugin records and scikit-learn classifiers."""

import re
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairbench.contract.inputs import Inputs, Training
from fairbench.contract.plugins import MethodPlugin
from fairbench.discovery.parameters import parameters_label
from fairbench.discovery.registry import Registry
from fairbench.support.errors import MOST_NAMES_LISTED, UserError


class Classifier:
    """A scikit-learn classifier on every input, flattened: in an array or, if it needs names, a DataFrame.

    Neither suits all. Some estimators pick columns by name, and others index an array or refuse a name such
    as `age=<30`.
    """

    def __init__(self, estimator: Any) -> None:
        self.unfitted = estimator

    def fit(self, data: Training) -> None:
        try:
            self._fit(data, Inputs.matrix)
        except Exception as without_names:
            try:
                self._fit(data, Inputs.frame)
            except Exception as with_names:
                if "column" not in str(without_names).lower():
                    raise without_names from None
                names = list(data.train.inputs.frame())
                listed = ", ".join(names[:MOST_NAMES_LISTED]) + (", ..." if names[MOST_NAMES_LISTED:] else "")
                raise ValueError(f"{with_names}. The columns are already encoded: {listed}") from with_names

    def _fit(self, data: Training, flatten: Callable[[Inputs], Any]) -> None:
        from sklearn.base import clone

        self.estimator, self.flatten = clone(self.unfitted), flatten
        parameters = self.estimator.get_params()
        unseeded = [name for name in parameters if name.endswith("random_state") and parameters[name] is None]
        self.estimator.set_params(**dict.fromkeys(unseeded, data.seed))
        self.estimator.fit(flatten(data.train.inputs), data.train.labels)

    def predict(self, inputs: Inputs) -> np.ndarray:
        from scipy.special import expit

        rows = self.flatten(inputs)
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(rows)[:, 1]
        if hasattr(self.estimator, "decision_function"):
            return expit(self.estimator.decision_function(rows))
        return self.estimator.predict(rows)


def register_objects(methods: Sequence[Any], installed: Registry) -> tuple[dict[str, str], Registry]:
    """The methods' names, each with an estimator's parameters, and a registry that knows them all."""
    registry, names = Registry(dict(installed.plugins), installed.broken), {}
    for method in methods:
        parameters = ""
        if not isinstance(method, str):
            plugin = method if isinstance(method, MethodPlugin) else _as_plugin(method)
            if plugin is not method:
                parameters = parameters_label(method)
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
