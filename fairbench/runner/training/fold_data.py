"""Assembles what a method is given on one fold. Test labels are not among it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairbench.contract.inputs import Inputs, Pairs, Part, Training
from fairbench.contract.records import Records
from fairbench.discovery.registry import Registry
from fairbench.prepare.encoding import TableEncoder
from fairbench.protocol.operating_points import OperatingPoint
from fairbench.runner.training.cell import Cell, Use
from fairbench.runner.training.compute import one_thread
from fairbench.runner.training.stages import Stages, record_rows
from fairbench.runner.training.stored import cross_fitted_scores, stored_arrays


@dataclass(frozen=True)
class FoldData:
    training: Training
    test: Inputs
    swapped: Inputs | None
    """The test inputs with other demographics."""
    quality: dict[str, dict[str, float]]


def fold_data(cell: Cell, registry: Registry, device: str) -> FoldData:
    with one_thread():
        fold = _Fold(cell, registry, device)
        train = fold.part("train")
        training = Training(
            train=train,
            validation=fold.part("validation"),
            counterparts=fold.counterparts(train.inputs) if cell.needs.counterparts else None,
            operating_point=OperatingPoint.parse(cell.operating_point) if cell.operating_point else None,
            seed=cell.fold_seed,
            device=device,
        )
        if cell.inner:
            share, count = cell.inner
            data = _holding_out(training, cell.shares(count) == share)
        else:
            test = fold.inputs("test")
            swapped = fold.with_other_demographics(test, "test", cell.swap) if cell.swap else None
            data = FoldData(training, test, swapped, fold.stages.quality)
    return _with_scores(data, cell) if cell.reads else data


def _holding_out(training: Training, held_out: np.ndarray) -> FoldData:
    """An inner cell's data. It shares the fold's preparation and counterparts, which read no label."""
    kept, twins = np.flatnonzero(~held_out), training.counterparts
    rest = replace(
        training, train=training.train.take(kept), counterparts=None if twins is None else twins.take(kept)
    )
    return FoldData(rest, training.train.inputs.take(np.flatnonzero(held_out)), None, {})


def _with_scores(data: FoldData, cell: Cell) -> FoldData:
    """The same data, with the stored scores of the methods that the cell reads."""
    stored = {name: stored_arrays(other.with_inner(cell.inner)) for name, other in cell.reads.items()}

    def scored(inputs: Inputs, array: str) -> Inputs:
        return replace(inputs, scores={name: arrays[array] for name, arrays in stored.items()})

    train, validation = data.training.train, data.training.validation
    if cell.cross_folds:
        kept = cell.shares(cell.inner[1]) != cell.inner[0] if cell.inner else slice(None)
        scores = {
            name: cross_fitted_scores(other, cell.cross_folds)[kept] for name, other in cell.reads.items()
        }
        train = replace(train, inputs=replace(train.inputs, scores=scores))
    validation = replace(validation, inputs=scored(validation.inputs, "validation_scores"))
    return replace(
        data,
        training=replace(data.training, train=train, validation=validation),
        test=scored(data.test, "scores"),
        swapped=None if data.swapped is None else scored(data.swapped, "swapped"),
    )


class _Fold:
    """The encoders of one fold, fitted on its training records."""

    def __init__(self, cell: Cell, registry: Registry, device: str) -> None:
        self.cell, self.stages = cell, Stages(cell, registry, device)
        self.cohort, self.examples = cell.cohort(), cell.examples()
        self.rows = record_rows(cell)
        self.records = self._permitted_records()
        prepare, train = cell.prepare, self.rows["train"]
        self.tables = {
            name: TableEncoder(getattr(self.records, name).iloc[train], prepare.mice_rounds, rare_share)
            for name, rare_share in (("demographics", 0.0), ("static", prepare.rare_share))
            if name in prepare.modalities and cell.needs.prepared_inputs
        }
        self.series = self.stages.series() if self.records.series and cell.needs.prepared_inputs else {}
        if cell.encoder_identity:
            self.embeddings = self.stages.embeddings()

    def _permitted_records(self) -> Records:
        """The records without ids, attributes, unscrubbed notes or modalities that are switched off."""
        records, kept = self.cohort.records, self.cell.prepare.modalities
        nothing = pd.DataFrame(index=range(len(records)))
        return Records(
            patient_ids=np.zeros(len(records), dtype=np.int64),
            attributes=nothing,
            demographics=records.demographics if "demographics" in kept else nothing,
            static=records.static if "static" in kept else None,
            series=records.series if "series" in kept else None,
            notes=self.stages.notes() if "notes" in kept and self.cell.needs.raw_records else None,
            codes=records.codes if "codes" in kept else None,
        )

    def inputs(self, part: str) -> Inputs:
        rows, examples, cohort = self.rows[part], getattr(self.examples, part), self.cohort
        blocks: dict[str, Any] = {
            name: encoder.transform(getattr(self.records, name).iloc[rows])
            for name, encoder in self.tables.items()
        }
        names: dict[str, tuple[str, ...]] = {name: encoder.names for name, encoder in self.tables.items()}
        if self.series and self.records.series:
            names["series"] = self.records.series.variables
            blocks["series"] = self.series[part]
            blocks["series_mask"] = self.records.series.mask[rows].astype(np.float32)
        if self.cell.encoder_identity:
            blocks["notes"] = self.embeddings[rows]
        pairs = None
        if cohort.criteria and cohort.criterion is not None:
            criteria = replace(cohort.criteria, table=cohort.criteria.table.copy())
            pairs = Pairs(
                np.searchsorted(rows, cohort.record[examples]), cohort.criterion[examples], criteria
            )
        return Inputs(
            **blocks,
            pairs=pairs,
            attributes=self._attributes(examples) if self.cell.needs.attributes_at_prediction else None,
            raw=self.records.take(rows) if self.cell.needs.raw_records else None,
            names=names,
            size=len(examples),
        )

    def part(self, part: str) -> Part:
        examples = getattr(self.examples, part)
        return Part(
            inputs=self.inputs(part),
            labels=self.cohort.labels[examples],
            attributes=self._attributes(examples),
            patients=pd.factorize(self.cohort.patients[examples], sort=True)[0],
        )

    def counterparts(self, real: Inputs) -> Inputs:
        generators, twins = self.cell.generators, replace(real, raw=None)
        if "demographics" in generators:
            twins = self.with_other_demographics(twins, "train", generators["demographics"])
        if "series" in generators:
            twins = replace(twins, series=self.stages.series_counterparts())
        if "notes" in generators:
            twins = replace(twins, notes=self.stages.embeddings(paraphrased=True)[self.rows["train"]])
        return twins

    def with_other_demographics(self, inputs: Inputs, part: str, use: Use) -> Inputs:
        if "demographics" not in self.tables:
            return inputs
        generator, device = use.build(self.stages.registry), self.stages.device
        training, real = (
            self.records.demographics.iloc[self.rows[name]].reset_index(drop=True) for name in ("train", part)
        )
        generator.fit(training, seed=self.cell.fold_seed, device=device)
        other = generator.generate(real, seed=self.cell.fold_seed, device=device)
        raw = None if inputs.raw is None else replace(inputs.raw, demographics=other)
        return replace(inputs, demographics=self.tables["demographics"].transform(other), raw=raw)

    def _attributes(self, examples: np.ndarray) -> pd.DataFrame:
        return self.cohort.records.attributes.iloc[self.cohort.record[examples]].reset_index(drop=True)
