"""Small made-up cohorts, and what a method would be given for them. No model is loaded."""

import zlib
from collections.abc import Collection
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from fairbench.contract.inputs import Inputs, Pairs, Part, Training
from fairbench.contract.plugins import Modality, Needs, TaskKind
from fairbench.contract.records import MATCH, MISMATCH, UNKNOWN, Cohort, Criteria, FlowStep, Records, Series
from fairbench.prepare.encoding import SeriesImputer, TableEncoder
from fairbench.protocol.operating_points import OperatingPoint

MODALITIES: tuple[Modality, ...] = get_args(Modality)
STEPS = 6
MICE_ROUNDS = 1
EMBEDDING_WIDTH = 16
# The usual value and spread of each.
VITALS = {"heart_rate": (85, 12), "respiratory_rate": (18, 3), "temperature": (37, 0.5)}
CALM, CONFUSED = "Alert and oriented. No chest pain.", "Confused overnight. Denies nausea."
DIAGNOSES = pd.DataFrame(
    [
        ("I10", "Circulatory", "Hypertensive diseases", "Hypertension", "Essential hypertension"),
        ("I63", "Circulatory", "Cerebrovascular diseases", "Stroke", "Cerebral infarction"),
        ("E11", "Endocrine", "Diabetes mellitus", "Type 2 diabetes", "Type 2 diabetes, uncomplicated"),
    ],
    columns=["code", "level_1", "level_2", "level_3", "level_4"],
)
CRITERIA = pd.DataFrame(
    [
        ("A", "inclusion", "Age 65 years or more", "age"),
        ("A", "exclusion", "Glucose above 140 mg/dL", ""),
        ("B", "inclusion", "Cerebral infarction", ""),
        ("B", "exclusion", "Type 2 diabetes", ""),
    ],
    columns=["trial", "kind", "text", "depends_on"],
)


def made_up_cohort(
    kind: TaskKind = "outcome",
    *,
    patients: int = 200,
    modalities: Collection[Modality] = MODALITIES,
    seed: int = 0,
) -> Cohort:
    """One record per patient, with learnable labels and the attributes race, gender and age."""
    random = np.random.default_rng(seed)
    illness = random.normal(size=patients)
    records = _records(illness, random)
    flow = (FlowStep("Made-up patients", patients),)
    absent = {name: None for name in MODALITIES if name not in modalities and name != "demographics"}
    kept = replace(records, **absent)  # type: ignore[arg-type]
    if "demographics" not in modalities:
        kept = replace(kept, demographics=records.demographics[[]])
    if kind == "outcome":
        labels = illness + random.normal(size=patients) > 0.5
        return Cohort(records=kept, labels=labels, record=np.arange(patients), flow=flow)
    return Cohort(
        records=kept,
        labels=_matches(records).ravel(),
        record=np.arange(patients).repeat(len(CRITERIA)),
        criterion=np.tile(np.arange(len(CRITERIA)), patients),
        criteria=Criteria(CRITERIA.copy(), "none_violated"),
        flow=flow,
    )


def made_up_training(
    needs: Needs | None = None, *, cohort: Cohort | None = None, seed: int = 0, reads: Collection[str] = ()
) -> tuple[Training, Part]:
    """What `fit` is given under `needs`, and a test part. Note embeddings are made up too, and so are the
    scores of the methods that it `reads`."""
    needs = needs or Needs()
    cohort = made_up_cohort(needs.kind, seed=seed) if cohort is None else cohort
    patients = pd.factorize(cohort.patients)[0]
    inputs = replace(_inputs(cohort, needs), scores={name: _scores(cohort, name) for name in reads} or None)
    whole = Part(inputs=inputs, labels=cohort.labels, attributes=cohort.attributes, patients=patients)
    fifth = patients % 5
    train, validation, test = (
        whole.take(np.flatnonzero(rows)) for rows in (fifth > 1, fifth == 1, fifth == 0)
    )
    if not needs.cross_fitted_scores:
        train = replace(train, inputs=replace(train.inputs, scores=None))
    training = Training(
        train=train,
        validation=validation,
        counterparts=_counterparts(train.inputs, seed) if needs.counterparts else None,
        operating_point=OperatingPoint() if needs.operating_point else None,
        seed=seed,
    )
    return training, test


def _scores(cohort: Cohort, method: str) -> np.ndarray:
    random = np.random.default_rng(zlib.crc32(method.encode()))
    odds = np.exp(np.eye(cohort.classes)[cohort.labels] + random.normal(size=(len(cohort), cohort.classes)))
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    return probabilities[:, 1] if cohort.kind == "outcome" else probabilities


def _records(illness: np.ndarray, random: np.random.Generator) -> Records:
    size = len(illness)
    demographics = pd.DataFrame(
        {
            "race": random.choice(["Asian", "Black", "White"], size, p=[0.25, 0.3, 0.45]),
            "gender": random.choice(["Female", "Male"], size),
            "age": random.integers(50, 90, size).astype(float),
        }
    )
    glucose = np.round(130 + 20 * (illness + random.normal(size=size)))
    glucose[random.random(size) < 0.2] = np.nan
    usual, spread = np.array(list(VITALS.values())).T
    vitals = usual + spread * 0.7 * (illness[:, None, None] + random.normal(size=(size, STEPS, len(VITALS))))
    vitals[random.random(vitals.shape) < 0.2] = np.nan
    notes = [CONFUSED if level > 0.5 else CALM for level in illness + random.normal(size=size)]
    record, code = np.nonzero(random.random((size, len(DIAGNOSES))) < 0.5)
    visits = pd.DataFrame({"record": record, "visit": 0, "kind": "diagnosis"})
    return Records(
        patient_ids=np.arange(size),
        attributes=demographics.assign(age=np.where(demographics["age"] < 70, "50-69", "70+")),
        demographics=demographics,
        static=pd.DataFrame({"glucose": glucose, "admission": random.choice(["planned", "urgent"], size)}),
        series=Series(vitals.astype(np.float32), tuple(VITALS)),
        notes=["" if absent else note for note, absent in zip(notes, random.random(size) < 0.1, strict=True)],
        codes=visits.join(DIAGNOSES.iloc[code].reset_index(drop=True)),
    )


def _matches(records: Records) -> np.ndarray:
    """`[records, criteria]`, in the order of CRITERIA."""
    assert records.static is not None and records.codes is not None
    glucose, codes = records.static["glucose"], records.codes
    coded = [np.isin(records.patient_ids, codes["record"][codes["code"] == code]) for code in ("I63", "E11")]
    labels = np.where(
        np.column_stack([records.demographics["age"] >= 65, glucose > 140, *coded]), MATCH, MISMATCH
    )
    labels[glucose.isna(), 1] = UNKNOWN
    return labels


def _inputs(cohort: Cohort, needs: Needs) -> Inputs:
    records = cohort.records
    series, notes = records.series, records.notes
    frames = {"demographics": records.demographics, "static": records.static}
    tables = {name: frame for name, frame in frames.items() if frame is not None and not frame.empty}
    encoders = {name: TableEncoder(frame, MICE_ROUNDS) for name, frame in tables.items()}
    encoded = {name: encoders[name].transform(frame) for name, frame in tables.items()}
    names = {name: encoder.names for name, encoder in encoders.items()}
    inputs = Inputs(
        demographics=encoded.get("demographics"),
        static=encoded.get("static"),
        names=names | ({"series": series.variables} if series else {}),
        series=None if series is None else imputed(series.values),
        series_mask=None if series is None else series.mask.astype(np.float32),
        notes=np.stack([_embedded(note) for note in notes]) if notes and needs.note_embeddings else None,
        raw=_anonymous(records) if needs.raw_records else None,
    )
    if not needs.prepared_inputs:
        inputs = Inputs(raw=inputs.raw)
    if cohort.criteria is None or cohort.criterion is None:
        inputs = replace(inputs, size=len(records)).take(cohort.record)
    else:
        inputs = replace(inputs, pairs=Pairs(cohort.record, cohort.criterion, cohort.criteria))
    return replace(inputs, attributes=cohort.attributes if needs.attributes_at_prediction else None)


def imputed(series: np.ndarray) -> np.ndarray:
    return SeriesImputer(series, MICE_ROUNDS).transform(series)


def _embedded(note: str) -> np.ndarray:
    random = np.random.default_rng(zlib.crc32(note.encode()))
    return (
        random.standard_normal(EMBEDDING_WIDTH, np.float32) if note else np.zeros(EMBEDDING_WIDTH, np.float32)
    )


def _anonymous(records: Records) -> Records:
    return replace(records, patient_ids=np.zeros(len(records), np.int64), attributes=records.attributes[[]])


def _counterparts(inputs: Inputs, seed: int) -> Inputs:
    random = np.random.default_rng(seed)
    twins = {
        name: block + 0.1 * random.standard_normal(block.shape, np.float32)
        for name, block in inputs.blocks().items()
        if name in ("series", "notes")
    }
    if inputs.demographics is not None:
        twins["demographics"] = random.permutation(inputs.demographics)
    return replace(inputs, **twins)
