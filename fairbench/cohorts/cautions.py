"""Says what was dropped from a cohort or is largely absent from it. The counts are exact: never publish."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fairbench.contract.records import Cohort, Records, Series
from fairbench.prepare.wild_values import Fences

# An input is said to be lacking from this share of records, and to be nearly always blank from this.
LACKING, NEARLY_ALWAYS = 0.05, 0.9
# A variable is charted regularly if the records that have it do so in this share of their steps.
REGULAR = 0.5
MOST_NAMED = 6


def cautions(cohort: Cohort) -> list[str]:
    """Sentences about the inputs of a stored cohort, in which every record has an example."""
    records = cohort.records
    if not len(records):
        return []
    unit = "patients" if len(pd.unique(records.patient_ids)) == len(records) else "records"
    lacking = [f"{count:,} of {len(records):,} {unit} have no {what}." for what, count in _lacking(records)]
    return [*lacking, *_nearly_blank(records), *_wild(records), *_single_groups(records)]


def counted(cohort: Cohort) -> list[str]:
    """What the loader counted, in one sentence. Counts such as "Dropped: pulse" add up under "Dropped"."""
    totals: Counter[str] = Counter()
    for what, count in cohort.counts.items():
        totals[what.partition(": ")[0]] += count
    parts = [f"{what} ({count:,})" for what, count in totals.items() if count]
    return [f"Counted while reading, as `cohort` shows in full: {'; '.join(parts)}."] if parts else []


def _lacking(records: Records) -> Iterator[tuple[str, int]]:
    fewest = LACKING * len(records)
    if records.series:
        yield from _unmeasured(records.series, fewest)
    if records.notes is not None and (count := sum(not note for note in records.notes)) >= fewest:
        yield "note", count
    if records.codes is not None and (count := len(records) - records.codes["record"].nunique()) >= fewest:
        yield "code", count


def _unmeasured(series: Series, fewest: float) -> Iterator[tuple[str, int]]:
    steps = series.mask.sum(axis=1)
    if nothing := int((~steps.any(axis=1)).sum()):
        yield "measurement", nothing
    # Patients whose chart is lost, as from a file that was cut short, may still have laboratory values.
    ever = (steps > 0).sum(axis=0)
    regular = (ever > 0) & (steps.sum(axis=0) >= REGULAR * series.values.shape[1] * ever)
    uncharted = int((~steps[:, regular].any(axis=1)).sum())
    if regular.any() and uncharted - nothing >= fewest:
        names = _listed(np.array(series.variables)[regular].tolist())
        yield f"measurement of any regularly charted variable ({names})", uncharted


def _nearly_blank(records: Records) -> Iterator[str]:
    frames = [frame for frame in (records.demographics, records.static) if frame is not None]
    blank = [name for frame in frames for name in frame.columns[frame.isna().mean() >= NEARLY_ALWAYS]]
    if series := records.series:
        ever = series.mask.sum(axis=1) > 0
        # Records with no series at all have been counted already.
        rare = ever.sum(axis=0) <= (1 - NEARLY_ALWAYS) * ever.any(axis=1).sum()
        blank += np.array(series.variables)[rare].tolist()
    if blank:
        yield f"Absent from {NEARLY_ALWAYS:.0%} of the records or more: {_listed(blank)}."


def _wild(records: Records) -> Iterator[str]:
    frames = [frame for frame in (records.demographics, records.static) if frame is not None]
    blocks = [(list(part), part.to_numpy(np.float64)) for part in (f.select_dtypes("number") for f in frames)]
    if records.series:
        blocks.append((list(records.series.variables), records.series.values))
    found: Counter[str] = Counter()
    for names, values in blocks:
        if names:
            wild = Fences(values).wild(values).reshape(-1, len(names)).sum(axis=0)
            found.update({name: int(count) for name, count in zip(names, wild, strict=True) if count})
    if found:
        each = _listed([f"{count:,} in {name}" for name, count in found.most_common()])
        yield f"Values far from all the others, as a code such as 9999 is, are taken as missing: {each}."


def _single_groups(records: Records) -> Iterator[str]:
    for name in ["age"] if records.ages is None else records.ages:
        if name in records.attributes and records.attributes[name].nunique() == 1:
            yield f"Everyone is in one band of {name}. Choose bands with --set dataset.age_bands=1,5,12."


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more
