"""Refuses ids, and inputs that give away the label, before they can inflate a score."""

import shlex
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fairbench import Series, UserError, unknown_name
from fairbench.text import giveaway_words
from fairbench_plugins.datasets.table.ids import looks_like_id
from fairbench_plugins.datasets.table.leaks import find_leaks

MOST_WORDS_SHOWN = 12


def refuse_suspects(
    labels: np.ndarray,
    *,
    label_name: str,
    static: Mapping[str, pd.Series],
    demographics: Mapping[str, pd.Series],
    notes: Mapping[str, pd.Series],
    series: Series | None,
    drop: Sequence[str],
    keep: Sequence[str],
    has_patient: bool,
) -> bool:
    """Raise one error that lists every suspect not in `keep`. Returns whether any was kept."""
    means = _means(series)
    inputs = [*static.items(), *demographics.items(), *notes.items(), *means.items()]
    known = {name.casefold(): name for name in (*dict(inputs), *drop)}
    for name in keep:
        if name.casefold() not in known:
            raise unknown_name("input in dataset.keep", name, known.values())
    suspects = find_leaks(inputs, labels, list(demographics))
    for name, values in (*static.items(), *means.items()):
        if reason := looks_like_id(name, values, has_patient):
            suspects[name] = reason
    for name, texts in notes.items():
        if words := giveaway_words(texts.fillna("").tolist(), labels, label_name):
            shown = ", ".join(words[:MOST_WORDS_SHOWN])
            suspects[name] = f"these words give away the label, so remove them from the text: {shown}"
    refused = {name: why for name, why in suspects.items() if name.casefold() not in map(str.casefold, keep)}
    if refused:
        raise UserError(
            "These inputs could inflate the score:\n"
            + "".join(f"  {name}: {why}\n" for name, why in refused.items())
            + f"Leave them out with --set {shlex.quote('dataset.drop=' + ','.join([*drop, *refused]))}, "
            "or list in dataset.keep those that are truly known at the time of prediction."
        )
    return bool(suspects)


def _means(series: Series | None) -> dict[str, pd.Series]:
    if series is None:
        return {}
    with np.errstate(invalid="ignore"):
        means = np.nansum(series.values, axis=1, dtype=np.float64) / series.mask.sum(axis=1)
    return {name: pd.Series(means[:, place]) for place, name in enumerate(series.variables)}
