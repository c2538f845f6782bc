"""Criteria from a ClinicalTrials.gov study record (the JSON of its API, version 2)."""

import json
from pathlib import Path

import pandas as pd

from fairbench import UserError
from fairbench_plugins.datasets.stroke_trials.splitting import UnclearError, split_criteria

LARGEST_RECORD = 100 * 2**20


def read_studies(path: Path | str) -> pd.DataFrame:
    """`criterion_id`, `trial`, `kind` and `text` of one study record, or of a list of them."""
    path = Path(path)
    if path.stat().st_size > LARGEST_RECORD:
        raise UserError(f"{path.name} is over {LARGEST_RECORD >> 20} MB. Download only the labelled trials.")
    try:
        document = json.loads(path.read_bytes())
        studies = document if isinstance(document, list) else document.get("studies", [document])
        texts = [
            (section["identificationModule"]["nctId"], section["eligibilityModule"]["eligibilityCriteria"])
            for section in (study["protocolSection"] for study in studies)
        ]
        rows = [row for trial, text in texts for row in _numbered(path, trial, text)]
    except (ValueError, RecursionError, KeyError, TypeError, AttributeError):
        raise UserError(
            f"{path.name} is not a ClinicalTrials.gov record with an nctId and eligibilityCriteria under "
            "protocolSection. Download the study again as JSON, with all its fields."
        ) from None
    return pd.DataFrame(rows, columns=["criterion_id", "trial", "kind", "text"])


def _numbered(path: Path, trial: str, text: str) -> list[tuple[str, str, str, str]]:
    try:
        sections = split_criteria(text)
    except UnclearError as unclear:
        raise UserError(
            f"{path.name}: the criteria of {trial} {unclear}. List them in criteria.csv instead, with a "
            "trial of its own for each cohort, and take the record out of the folder."
        ) from None
    return [
        (f"{trial}-{kind[0].upper()}{number}", trial, kind, item)
        for kind, items in sections.items()
        for number, item in enumerate(items, 1)
    ]
