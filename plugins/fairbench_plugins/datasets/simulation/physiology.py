"""Vital signs and laboratory results: correlated, irregularly timed, and sometimes missing or wrong."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from .people import MINUTE

FIRST_HOUR, LAST_HOUR = -2, 27
"""Measurements run past both ends of the default window."""
MISSING, TYPING_ERRORS, IN_FAHRENHEIT = 0.06, 0.0005, 0.7


@dataclass(frozen=True)
class Measure:
    """`typical + spread * z`, or if skewed `typical * exp(spread * z)`, with z near standard normal."""

    typical: float
    spread: float
    decimals: int
    loadings: dict[str, float] = field(default_factory=dict)
    skewed: bool = False
    highest: float = np.inf


# How many times a panel is taken on average, the share of patients who ever have it, and what it measures.
# A loading that is no trait of the patient is a factor that the variables naming it share.
PANELS: list[tuple[float, float, dict[str, Measure]]] = [
    (
        16,
        1,
        {
            "heart_rate": Measure(86, 14, 0, {"shock": 0.6, "infection": 0.3, "rate": 0.6}),
            "pulse": Measure(86, 14, 0, {"shock": 0.6, "infection": 0.3, "rate": 0.6}),
            "systolic_bp": Measure(122, 17, 0, {"shock": -0.6, "tone": 0.6}),
            "diastolic_bp": Measure(63, 10, 0, {"shock": -0.5, "tone": 0.6}),
            "mean_bp": Measure(82, 11, 0, {"shock": -0.6, "tone": 0.7}),
            "respiratory_rate": Measure(18, 0.2, 0, {"sedation": -0.75, "infection": 0.3}, skewed=True),
            "oxygen_saturation": Measure(96.5, 2, 0, {"sedation": -0.55, "shock": -0.2}, highest=100),
        },
    ),
    (6, 0.99, {"temperature": Measure(37, 0.55, 1, {"infection": 0.8})}),
    (3, 0.7, {"fingerstick_glucose": Measure(138, 0.25, 0, {"sugar": 0.8, "infection": 0.2}, skewed=True)}),
    (
        2.5,
        0.6,
        {
            "arterial_base_excess": Measure(-1, 3.5, 0, {"shock": -0.5, "acid": -0.7}),
            "arterial_pco2": Measure(41, 0.15, 0, {"sedation": 0.75}, skewed=True),
            "arterial_po2": Measure(130, 0.3, 0, {"infection": -0.3}, skewed=True),
            "arterial_ph": Measure(7.38, 0.06, 2, {"shock": -0.4, "sedation": -0.4, "acid": -0.6}),
            "ionized_calcium": Measure(1.13, 0.07, 2, {"shock": -0.2, "calcium": 0.7}),
        },
    ),
    (
        2.6,
        0.99,
        {
            "urea_nitrogen": Measure(20, 0.45, 0, {"kidney": 0.85, "shock": 0.2}, skewed=True),
            "creatinine": Measure(1, 0.4, 1, {"kidney": 0.9}, skewed=True),
            "total_calcium": Measure(8.4, 0.6, 1, {"shock": -0.2, "calcium": 0.7}),
            "chloride": Measure(104, 4.5, 0, {"salt": 0.7, "acid": 0.3}),
            "glucose": Measure(134, 0.25, 0, {"sugar": 0.8, "infection": 0.2}, skewed=True),
            "anion_gap": Measure(13.5, 0.2, 0, {"shock": 0.4, "kidney": 0.3, "acid": 0.5}, skewed=True),
            "bicarbonate": Measure(23.5, 3.2, 0, {"shock": -0.4, "sedation": 0.3, "acid": -0.7}),
            "magnesium": Measure(2, 0.25, 1, {"kidney": 0.3}),
            "phosphorus": Measure(3.5, 0.25, 1, {"kidney": 0.6}, skewed=True),
            "potassium": Measure(4.15, 0.45, 1, {"kidney": 0.5, "acid": 0.2}),
            "sodium": Measure(139, 3.8, 0, {"salt": 0.85}),
        },
    ),
    (
        2.4,
        0.99,
        {
            "hematocrit": Measure(32.5, 4.8, 1, {"shock": -0.3, "kidney": -0.3, "blood": 0.87}),
            "hemoglobin": Measure(10.8, 1.6, 1, {"shock": -0.3, "kidney": -0.3, "blood": 0.87}),
            "red_cells": Measure(3.6, 0.55, 2, {"shock": -0.3, "kidney": -0.3, "blood": 0.8, "size": -0.3}),
            "platelets": Measure(195, 0.38, 0, {"infection": -0.3}, skewed=True),
            "white_cells": Measure(10.8, 0.38, 1, {"infection": 0.8}, skewed=True),
            "mcv": Measure(91, 5.5, 0, {"size": 0.9}),
            "mch": Measure(30, 2.1, 1, {"size": 0.9}),
            "mchc": Measure(33, 1.3, 1, {"size": 0.3}),
            "rdw": Measure(14.6, 0.11, 1, {"kidney": 0.4, "size": -0.3}, skewed=True),
        },
    ),
    (
        1.3,
        0.5,
        {
            "alt": Measure(30, 0.7, 0, {"shock": 0.5}, skewed=True),
            "albumin": Measure(3.3, 0.5, 1, {"infection": -0.5}),
        },
    ),
]
VARIABLES = [name for _, _, measures in PANELS for name in measures]


def draw_measurements(people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """`patient`, `time`, `variable`, `value` and `fahrenheit`, sorted by patient."""
    size = len(people)
    ids, starts = people["patient"].to_numpy(), people["start"].to_numpy()
    last_minute = np.minimum(LAST_HOUR * 60, (people["left_icu"] - people["start"]).to_numpy() // MINUTE)
    factors: dict[str, np.ndarray] = {}
    parts: dict[str, list[np.ndarray]] = {"patient": [], "time": [], "variable": [], "value": []}
    for rounds, share, measures in PANELS:
        who = np.repeat(np.arange(size), rng.poisson(rounds, size) * (rng.random(size) < share))
        minutes = rng.integers(FIRST_HOUR * 60, last_minute[who])
        minutes = minutes[np.lexsort((minutes, who))]
        for name, measure in measures.items():
            level = np.sqrt(1 - sum(weight**2 for weight in measure.loadings.values()))
            level = level * rng.standard_normal(size)
            for factor, weight in measure.loadings.items():
                if factor not in factors:
                    factors[factor] = np.asarray(people.get(factor, rng.standard_normal(size)))
                level += weight * factors[factor]
            trend = 0.35 * level + 0.4 * rng.standard_normal(size)
            z = 0.88 * level[who] + trend[who] * (minutes / 1440 - 0.5) + 0.4 * rng.standard_normal(len(who))
            values = _values(measure, z)
            values[rng.random(len(who)) < TYPING_ERRORS] *= 1000
            taken = rng.random(len(who)) > MISSING
            parts["patient"].append(ids[who][taken])
            parts["time"].append((starts[who] + minutes * MINUTE)[taken])
            parts["variable"].append(np.full(taken.sum(), VARIABLES.index(name), np.int8))
            parts["value"].append(values[taken].round(measure.decimals))
    rows = pd.DataFrame({name: np.concatenate(arrays) for name, arrays in parts.items()})
    rows["variable"] = pd.Categorical.from_codes(rows["variable"], VARIABLES)
    in_fahrenheit = ids[rng.random(size) < IN_FAHRENHEIT]
    rows["fahrenheit"] = (rows["variable"] == "temperature") & rows["patient"].isin(in_fahrenheit)
    rows["value"] = rows["value"].mask(rows["fahrenheit"], (rows["value"] * 1.8 + 32).round(1))
    return rows.sort_values("patient", kind="stable", ignore_index=True)


def _values(measure: Measure, z: np.ndarray) -> np.ndarray:
    change = measure.spread * z
    values = measure.typical * np.exp(change) if measure.skewed else measure.typical + change
    return np.minimum(values, measure.highest)
