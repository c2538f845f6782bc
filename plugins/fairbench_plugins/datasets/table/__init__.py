"""The user's own table."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from fairbench import DatasetPlugin, Settings, TableSource, Task, hookimpl

if TYPE_CHECKING:
    from fairbench import Loader


class TableSettings(Settings):
    label: str = Field("label", description="Column of the outcome, which has two classes.")
    positive: bool | int | float | str | None = Field(
        None, description="The label's value for the event. Not needed for 0/1, yes/no or true/false."
    )
    attributes: tuple[str, ...] = Field(
        (),
        description="Columns of the groups to compare; by default those named race, ethnicity, gender, sex, "
        "age or insurance.",
    )
    patient: str = Field("", description="Column of the patient id. Without it each row is a patient.")
    note: str = Field("", description="Column of clinical text.")
    site: str = Field("", description="Column of the hospital, for --split site. It is not an input.")
    time: str = Field("", description="Column of dates or years, for --split time. It is not an input.")
    split: str = Field("", description="Column of train, test and validation, for --split given.")
    drop: tuple[str, ...] = Field((), description="Columns to leave out of the inputs.")
    keep: tuple[str, ...] = Field(
        (), description="Columns to use although they look like an id or seem to give away the label."
    )
    categories: tuple[str, ...] = Field((), description="Columns of numbers that are codes, not quantities.")
    sheet: str | None = Field(None, description="Sheet of a workbook, or split of a Hugging Face dataset.")

    series: TableSource = Field(
        None, description="Table of measurements: one in each row, or a column for each variable."
    )
    series_sheet: str | None = Field(None, description="Its sheet, if it is a workbook with several.")
    series_key: str = Field("", description="Column that ties it to the main table; by default `patient`.")
    series_time: str = Field("time", description="Its column of time since the start, or of dates and times.")
    series_unit: Literal["seconds", "minutes", "hours", "days"] | None = Field(
        None, description="Unit of times that are numbers; by default the one in the column's name, or hours."
    )
    series_variable: str = Field("variable", description="Its column that names what was measured.")
    series_value: str = Field("value", description="Its column of values.")
    start: str = Field("", description="Main table's column of the window's start, if times are dates.")
    window_hours: float = Field(24, gt=0, le=1_000_000, description="Hours from the start that give inputs.")
    steps: int = Field(12, ge=1, le=1000, description="Number of equal steps in the window.")
    ranges: Path | None = Field(
        None, description="TOML file of the series' possible values, such as heart_rate = [20, 250]."
    )


def _build(settings: TableSettings) -> Loader:
    from fairbench_plugins.datasets.table.loader import TableLoader

    return TableLoader(settings)


@hookimpl
def fairbench_datasets() -> list[DatasetPlugin]:
    return [
        DatasetPlugin(
            name="table",
            summary="Your own table: CSV, Parquet, Excel, JSON, a Hugging Face dataset or a DataFrame.",
            factory=_build,
            settings=TableSettings,
            tasks=(Task("outcome", "The outcome in the table's label column."),),
        )
    ]
