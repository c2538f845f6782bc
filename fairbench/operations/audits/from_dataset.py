"""Completes a table of predictions from the dataset on which they were made."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fairbench.cohorts.sources import resolve_source
from fairbench.discovery.registry import load_plugins
from fairbench.study import build_study
from fairbench.support.errors import UserError


@dataclass(frozen=True)
class Completed:
    frame: pd.DataFrame
    """The predictions with the dataset's attributes, which replace any columns of the same names."""
    columns: Mapping[str, Any]
    """The dataset's own `label`, `score`, `patient` and `attributes`."""
    notes: list[str]

    def column(self, option: str, given: Any) -> Any:
        """What the user gave for a required option, or else the dataset's own."""
        if given is None and option not in self.columns:
            raise UserError(f"Missing option --{option}. Give it, or name a --dataset that supplies it.")
        return self.columns[option] if given is None else given


def complete(frame: pd.DataFrame, dataset: str | None, data: Any, settings: Mapping[str, Any]) -> Completed:
    """Ask the dataset's loader, if one is named, for each row's groups and for the names of the columns."""
    if dataset is None:
        if data is not None:
            raise UserError("--data names a dataset's files. Say which with --dataset, or leave it out.")
        return Completed(frame, {}, [])
    own = {name: value for name, value in settings.items() if name.startswith("dataset.")}
    source = resolve_source(dataset, build_study(dataset=dataset, data=data, set=own), load_plugins())
    loader: Any = source.choice.plugin.factory(source.choice.settings)
    if not hasattr(loader, "attributes_of"):
        raise UserError(
            f"{dataset} cannot look up the groups of predictions. Put the groups in the file, name them with "
            "--attributes and leave out --dataset."
        )
    columns = loader.prediction_columns(frame) if hasattr(loader, "prediction_columns") else {}
    attributes = loader.attributes_of(source.data, frame)
    unknown = int(attributes.isna().all(axis=1).sum())
    return Completed(
        frame.assign(**{name: values.array for name, values in attributes.items()}),
        {**columns, "attributes": list(attributes)},
        [f"{dataset} has no group for {unknown:,} of the rows, so they count as Missing."] if unknown else [],
    )
