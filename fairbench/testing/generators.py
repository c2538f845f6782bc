"""The contract of a generator."""

from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from fairbench.contract.plugins import GeneratorPlugin
from fairbench.contract.settings import Settings
from fairbench.prepare.scaling import Scaler
from fairbench.testing.made_up import CALM, CONFUSED, imputed, made_up_cohort
from fairbench.testing.verdicts import ROUNDING, close, difference, require, require_unchanged

NOTES = [CALM, "Heart rate 92, afebrile. Continue heparin.", CONFUSED]
DRAWS = 8
# Two averages of the same random draws differ by their noise; this many times that is no accident.
BEYOND_NOISE = 2


class GeneratorChecks:
    def __init__(self, plugin: GeneratorPlugin, settings: Settings) -> None:
        self.plugin, self.settings = plugin, settings
        records = made_up_cohort().records
        assert records.series is not None
        examples = {"demographics": records.demographics, "series": imputed(records.series.values)}
        self.values: Any = examples.get(plugin.modality, NOTES)
        self.given = deepcopy(self.values)
        self.generator = self._fitted(self.given)
        self.output = self.generator.generate(self.given, seed=0, device="cpu")

    def valid_output(self) -> None:
        _require_like(self.values, self.output)

    def inputs_unchanged(self) -> None:
        require_unchanged(self.values, self.given, "values")

    def repeatable(self) -> None:
        again = self._generate(self._fitted(deepcopy(self.values)), self.values)
        require(
            not difference(self.output, again, "output"),
            "Two runs with one seed gave different counterparts. Draw every random number from `seed`.",
        )

    def row_order(self) -> None:
        """A random generator may draw differently for a moved row, but not from another distribution."""
        advice = "Reordering the rows changed their counterparts. Make row i of the output from row i alone."
        if self.plugin.modality == "notes":
            require(self._generate(self.generator, NOTES[:0:-1]) == list(self.output[:0:-1]), advice)
            return
        order = np.random.default_rng(0).permutation(len(self.values))
        moved = _take(self.values, order)
        draws = [self._generate(self.generator, self.values, seed) for seed in range(DRAWS)]
        draws += [
            _take(self._generate(self.generator, moved, DRAWS + seed), order.argsort())
            for seed in range(DRAWS)
        ]
        stacked = (
            pd.get_dummies(pd.concat(draws)) if isinstance(moved, pd.DataFrame) else np.concatenate(draws)
        )
        values = np.asarray(stacked, float)
        first, second = Scaler(values).transform(values).reshape(2, DRAWS, -1)
        noise = (first.var(0, ddof=1) + second.var(0, ddof=1)).mean() / DRAWS
        shift = np.square(first.mean(0) - second.mean(0)).mean()
        require(close(first, second) or shift <= BEYOND_NOISE * noise + ROUNDING, advice)

    def declared_needs(self) -> None:
        """It declared a modality, so it must serve any dataset's."""
        if self.plugin.modality == "notes":
            other: Any = [""]
        elif self.plugin.modality == "series":
            other = self.values[:, :4, :2].copy()
        else:
            other = self.values[["gender"]].rename(columns={"gender": "sex"})
        _require_like(other, self._generate(self._fitted(deepcopy(other)), other))

    def _fitted(self, values: Any) -> Any:
        generator = self.plugin.factory(self.settings)
        if self.plugin.modality != "notes":
            generator.fit(values, seed=0, device="cpu")
        return generator

    @staticmethod
    def _generate(generator: Any, values: Any, seed: int = 0) -> Any:
        return generator.generate(deepcopy(values), seed=seed, device="cpu")


def _take(values: Any, rows: np.ndarray) -> Any:
    return values.iloc[rows].reset_index(drop=True) if isinstance(values, pd.DataFrame) else values[rows]


def _require_like(values: Any, output: Any) -> None:
    kind = type(values)
    require(
        isinstance(output, kind), f"generate must return a {kind.__name__}, not a {type(output).__name__}."
    )
    require(
        np.shape(output) == np.shape(values),
        f"generate turned the shape {np.shape(values)} into {np.shape(output)}. It must keep it.",
    )
    if isinstance(values, pd.DataFrame):
        require(list(output) == list(values), "generate must keep the columns, in their order.")
    elif isinstance(values, np.ndarray):
        require(np.isfinite(output).all(), "generate returned NaN or infinite values.")
    else:
        require(all(isinstance(text, str) for text in output), "generate must return one str for each note.")
