"""The contract of a method."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from fairbench.contract.inputs import Part, Training
from fairbench.contract.outputs import Breach, method_outputs
from fairbench.contract.plugins import EXTRAS, MethodPlugin, Modality, Needs, TaskKind
from fairbench.contract.settings import AttributeSettings, Settings
from fairbench.discovery.choice import choose
from fairbench.discovery.registry import installed
from fairbench.testing.made_up import MODALITIES, made_up_cohort, made_up_training
from fairbench.testing.verdicts import close, require, require_unchanged

PATIENTS: dict[TaskKind, int] = {"outcome": 200, "matching": 60}
# Between them, these lack every modality that a dataset may lack.
SPARSE: dict[TaskKind, tuple[set[Modality], ...]] = {
    "outcome": ({"demographics", "static"}, {"demographics", "series"}),
    "matching": ({"demographics", "static"}, {"demographics", "notes"}),
}


class MethodChecks:
    def __init__(self, plugin: MethodPlugin, settings: Settings) -> None:
        self.plugin, self.settings = plugin, _with_attribute(settings)
        self.base = installed().method(getattr(settings, plugin.wraps)) if plugin.wraps else None
        self.needs = plugin.needs.joined(self.base.needs) if self.base else plugin.needs
        self.undeclared: str | None = None
        try:
            self._first_run()
        except Exception:
            self.undeclared = next((extra for extra in EXTRAS if self._runs_given(extra)), None)
            if not self.undeclared:
                raise

    def valid_output(self) -> None:
        """Its scores and decisions were checked as they were made."""
        if hasattr(self.method, "represent"):
            shape = np.shape(self.method.represent(deepcopy(self.test.inputs)))
            require(
                len(shape) == 2 and shape[0] == len(self.test), "represent must return [examples, width]."
            )

    def inputs_unchanged(self) -> None:
        require_unchanged(self.training, self.given, "data")
        require_unchanged(self.test.inputs, self.given_inputs, "inputs")

    def repeatable(self) -> None:
        require(
            self._agrees(self.method, np.arange(len(self.test))),
            "Predicting twice gave different results. Turn off dropout and other noise when predicting.",
        )
        require(
            self._agrees(self._fitted(deepcopy(self.training)), np.arange(len(self.test))),
            "Two fits with one seed gave different results. Draw every random number from `data.seed`.",
        )

    def row_order(self) -> None:
        order = np.random.default_rng(0).permutation(len(self.test))
        require(self._agrees(self.method, order), "Reordering the test rows changed their results.")
        require(
            all(self._agrees(self.method, rows) for rows in (order[:7], order[-1:], order[-2:-1])),
            "A row's result depends on the other test rows. Learn scales and thresholds in `fit`.",
        )

    def declared_needs(self) -> None:
        require(
            not self.undeclared, f"It runs only with what it did not declare: Needs({self.undeclared}=True)."
        )
        for sparse in SPARSE[self.needs.kind]:
            modalities = sorted({*sparse, *self.needs.modalities})
            training, test = self._data(self.needs, modalities)
            try:
                method_outputs(self._fitted(training), test.inputs)
            except Exception as error:
                raise Breach(
                    f"It failed given only {', '.join(modalities)} ({type(error).__name__}: {error}). "
                    "Cope with absent modalities, or list those it needs in Needs(modalities=...)."
                ) from error

    def _data(self, needs: Needs, modalities: Any = MODALITIES) -> tuple[Training, Part]:
        cohort = made_up_cohort(needs.kind, patients=PATIENTS[needs.kind], modalities=modalities)
        return made_up_training(needs, cohort=cohort, reads=self.plugin.sources(self.settings))

    def _first_run(self, **extras: Any) -> None:
        self.training, self.test = self._data(replace(self.needs, **extras))
        self.given, self.given_inputs = deepcopy((self.training, self.test.inputs))
        self.method = self._fitted(self.given)
        self.output = method_outputs(self.method, self.given_inputs)

    def _runs_given(self, extra: str) -> bool:
        if getattr(self.needs, extra):
            return False
        try:
            self._first_run(**{extra: True})
        except Exception:
            return False
        return True

    def _fitted(self, training: Training) -> Any:
        if base := self.base:
            settings = _with_attribute(choose(base, "fast", {}).settings)
            training = replace(training, new_base=lambda: base.factory(settings))
        method = self.plugin.factory(self.settings)
        method.fit(training)
        return method

    def _agrees(self, method: Any, rows: np.ndarray) -> bool:
        output = method_outputs(method, deepcopy(self.test.inputs).take(rows))
        return all(close(output[name], values[rows]) for name, values in self.output.items())


def _with_attribute(settings: Settings) -> Settings:
    if isinstance(settings, AttributeSettings) and not settings.attribute:
        return settings.model_copy(update={"attribute": "race"})
    return settings
