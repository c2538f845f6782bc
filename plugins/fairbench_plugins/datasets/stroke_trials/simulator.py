"""Simulated stroke patients, written in the layout that a hospital would export."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench import SimulationSettings
from fairbench_plugins.datasets.eligibility.stroke import derive_labels, stroke_criteria
from fairbench_plugins.datasets.stroke_trials.layout import LABELS

RACES = {"White": 0.55, "Black": 0.27, "Asian": 0.08, "Other": 0.10}
INFARCTS = ("infarct_carotid", "infarct_m1", "infarct_m2", "infarct_basilar", "infarct_lacunar")
HAEMORRHAGES = ("haemorrhage_deep", "haemorrhage_lobar")
HISTORY = (
    *("hypertension", "atrial_fibrillation", "diabetes", "hyperlipidaemia"),
    *("aspirin", "atorvastatin", "amlodipine", "echocardiogram"),
)
EARLIER_VISITS = 3
# The share of findings that are drawn from all stroke patients, whatever trial the patient was referred to.
ATYPICAL = 0.25
UNRECORDED = 0.03
# What `bias=1` adds to the chance that a finding is unrecorded, and to the delay as a fraction of it.
UNRECORDED_SKEW = {"Black": 0.25, "Female": 0.10}
DELAY_SKEW = {"Black": 0.6, "Female": 0.3}

Span = tuple[int, int]
ANY_STROKE: dict[str, Span] = {
    "age": (30, 97),
    "hours_since_onset": (1, 48),
    "nihss": (0, 36),
    "prior_rankin": (0, 4),
    "glasgow_coma": (3, 15),
    "systolic_pressure": (110, 225),
    "aspects": (0, 10),
    "core_ml": (0, 130),
    "haemorrhage_ml": (1, 100),
}
ANY_REFERRAL: dict[str, Span] = {
    "age": (40, 80),
    "nihss": (8, 20),
    "prior_rankin": (0, 1),
    "glasgow_coma": (10, 15),
    "systolic_pressure": (120, 180),
    "aspects": (6, 10),
    "core_ml": (0, 45),
    "haemorrhage_ml": (5, 55),
}


@dataclass(frozen=True)
class Referral:
    """The typical patient sent to be screened for one trial."""

    strokes: tuple[str, ...]
    spans: dict[str, Span]


REFERRALS = (
    Referral(INFARCTS, {"hours_since_onset": (1, 3)}),
    Referral(INFARCTS[:2], {"hours_since_onset": (4, 24), "aspects": (2, 5), "core_ml": (40, 120)}),
    Referral(INFARCTS[:3], {"hours_since_onset": (2, 16)}),
    Referral(HAEMORRHAGES, {"hours_since_onset": (1, 2)}),
    Referral(INFARCTS[:2], {"hours_since_onset": (4, 24), "aspects": (3, 7), "core_ml": (50, 130)}),
    Referral(INFARCTS[:3], {"hours_since_onset": (18, 36)}),
)


def simulate(settings: SimulationSettings, folder: Path) -> None:
    ward = _Ward(settings)
    codes = pd.read_csv(Path(__file__).with_name("codes.csv"))
    visits = ward.visits().merge(codes[["code", "kind"]], on="code")

    # The rules see only what is written, so no label rests on a finding that went unrecorded.
    holders = visits.groupby("code")["patient_id"].unique()
    coded = {code: ward.patients["patient_id"].isin(holders.get(code, [])) for code in codes["code"]}
    labels = derive_labels(ward.patients.join(ward.measurements).assign(**coded), "simulated")

    criteria = stroke_criteria()
    criteria.insert(0, "criterion_id", criteria["trial"] + "-" + criteria.pop("rule"))
    ids = ward.patients["patient_id"]
    words = {label: word for word, label in LABELS.items()}
    pairs = pd.MultiIndex.from_product([ids, criteria["criterion_id"]]).to_frame(index=False)
    tables = {
        "patients": ward.patients,
        "visits": visits[["patient_id", "date", "kind", "code"]],
        "codes": codes,
        "measurements": ward.measurements.join(ids).melt("patient_id", var_name="name").dropna(),
        "criteria": criteria,
        "labels": pairs.assign(label=pd.Series(labels.ravel()).map(words)),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, float_format="%g")


class _Ward:
    """Patients referred to the six trials in turn. The first six are each eligible for their own."""

    def __init__(self, settings: SimulationSettings) -> None:
        self.random = np.random.default_rng(settings.simulation_seed)
        self.size = settings.patients
        self.referral = np.arange(self.size) % len(REFERRALS)
        self.may_vary = np.arange(self.size) >= len(REFERRALS)
        gender = self.random.choice(["Female", "Male"], self.size)
        race = self.random.choice(list(RACES), self.size, p=list(RACES.values()))

        def skew(sizes: dict[str, float]) -> np.ndarray:
            total = sizes["Black"] * (race == "Black") + sizes["Female"] * (gender == "Female")
            return settings.bias * total * self.may_vary

        self.unrecorded = UNRECORDED + skew(UNRECORDED_SKEW)
        self.stroke = self._strokes()
        findings = pd.DataFrame({name: self._finding(name) for name in ANY_STROKE})
        age = findings.pop("age")
        ids = [f"P{number:06}" for number in range(1, self.size + 1)]
        self.patients = pd.DataFrame({"patient_id": ids, "age": age, "gender": gender, "race": race})

        delay = findings["hours_since_onset"] * (1 + skew(DELAY_SKEW))
        # Rounding at random keeps a small skew from vanishing in the shortest delays.
        findings["hours_since_onset"] = np.floor(delay + self.random.random(self.size))
        self.thrombolysed = np.isin(self.stroke, INFARCTS) & (findings["hours_since_onset"] <= 4).to_numpy()
        bled = np.isin(self.stroke, HAEMORRHAGES)
        findings.loc[bled, ["aspects", "core_ml"]] = np.nan
        findings.loc[~bled, "haemorrhage_ml"] = 0
        findings["pregnancy_test"] = np.where((gender == "Female") & (age < 55), self._happens(0.08), np.nan)
        self.measurements = findings.apply(lambda column: column.mask(self._happens(self.unrecorded)))

    def _happens(self, chance: float | np.ndarray) -> np.ndarray:
        return (self.random.random(self.size) < chance) & self.may_vary

    def _finding(self, name: str) -> np.ndarray:
        spans = np.array([(ANY_REFERRAL | referral.spans)[name] for referral in REFERRALS])[self.referral]
        spans[self._happens(ATYPICAL)] = ANY_STROKE[name]
        return self.random.integers(spans[:, 0], spans[:, 1], endpoint=True).astype(float)

    def _strokes(self) -> np.ndarray:
        options = [self.random.choice(referral.strokes, self.size) for referral in REFERRALS]
        typical = np.array(options)[self.referral, np.arange(self.size)]
        return np.where(
            self._happens(ATYPICAL), self.random.choice(INFARCTS + HAEMORRHAGES, self.size), typical
        )

    def visits(self) -> pd.DataFrame:
        """The codes of the admission for stroke and of some earlier visits."""
        admitted = np.datetime64("2020-01-01") + self.random.integers(3 * 365, size=self.size)
        everyone = np.ones(self.size, dtype=bool)
        reviewed = ~self._happens(self.unrecorded)

        def either(*codes: str) -> np.ndarray:
            return self.random.choice(codes, self.size)

        entries: list[tuple[np.ndarray, str | np.ndarray, np.ndarray]] = [
            (admitted, np.where(self._happens(self.unrecorded), "stroke_unspecified", self.stroke), everyone),
            (admitted, "head_ct", everyone),
            (admitted, "medication_review", reviewed),
            (admitted, either("alteplase", "tenecteplase"), self.thrombolysed & ~self._happens(0.2)),
            (admitted, "heparin", reviewed & self._happens(0.1)),
            (admitted, either("warfarin", "apixaban"), reviewed & self._happens(0.15)),
        ]
        date = admitted
        for _ in range(EARLIER_VISITS):
            date = date - self.random.integers(30, 400, size=self.size)
            attended = self._happens(0.6)
            entries += [(date, code, attended & self._happens(0.25)) for code in HISTORY]
        ids = self.patients["patient_id"]
        rows = [
            pd.DataFrame({"patient_id": ids, "date": day, "code": code})[has] for day, code, has in entries
        ]
        return pd.concat(rows).sort_values(["patient_id", "date"], kind="stable")
