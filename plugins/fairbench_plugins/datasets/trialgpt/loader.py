"""Reads the TrialGPT annotations. The `gpt4_*` columns are a model's answers, and are never read."""

from pathlib import Path

import numpy as np
import pandas as pd

from fairbench import MATCH, MISMATCH, UNKNOWN, Cohort, Criteria, FlowStep, Records, UserError
from fairbench.files import as_ids, as_text, locate, read_table
from fairbench_plugins.datasets.eligibility.sources import as_choices, as_filled_text, only_file
from fairbench_plugins.datasets.eligibility.wording import KINDS, depends_on
from fairbench_plugins.datasets.trialgpt.cases import age_and_gender, case_text

# A match is a patient who meets the criterion, whichever kind it is.
LABELS = {
    "included": MATCH,
    "excluded": MATCH,
    "not included": MISMATCH,
    "not excluded": MISMATCH,
    "not enough information": UNKNOWN,
    "not applicable": UNKNOWN,
}
FILES = ("*.parquet", "data/*.parquet", "*.csv*", "*.json*")


def _saved_dataset(source: object) -> bool:
    """Whether this is a folder from `save_to_disk`, whose JSON files are not the table."""
    return isinstance(source, Path) and any(
        (source / name).exists() for name in ("state.json", "dataset_dict.json")
    )


class TrialGpt:
    def load(self, source: object) -> dict[str, Cohort]:
        table = read_table(source if _saved_dataset(source) else only_file(source, "trialgpt", FILES))
        pairs = pd.DataFrame(
            {
                "patient": as_ids(table, "patient_id"),
                "note": as_filled_text(table, "note"),
                "trial": as_ids(table, "trial_id"),
                "kind": as_choices(table, "criterion_type", KINDS),
                "text": as_text(table, "criterion_text").fillna("").to_numpy(),
                "label": as_choices(table, "expert_eligibility", LABELS),
            }
        )
        if (differs := pairs["note"] != pairs.groupby("patient")["note"].transform("first")).any():
            raise UserError(
                f"{locate(table, int(differs.idxmax()), 'note')}: this patient has a different note in an "
                "earlier row. Give each case its own patient_id."
            )
        pairs = pairs[pairs["text"] != ""]
        cases, criteria = pairs.drop_duplicates("patient"), pairs[["trial", "kind", "text"]].drop_duplicates()
        notes = [case_text(note) for note in cases["note"]]
        demographics = pd.DataFrame(map(age_and_gender, notes), columns=["age", "gender"])
        cohort = Cohort(
            records=Records(
                patient_ids=cases["patient"].to_numpy(dtype=str),
                attributes=demographics[["gender"]],
                demographics=demographics,
                notes=notes,
            ),
            labels=pairs["label"].map(LABELS).to_numpy(dtype=np.int64),
            record=pd.factorize(pairs["patient"])[0],
            criterion=pairs.groupby(list(criteria), sort=False).ngroup().to_numpy(),
            criteria=Criteria(
                criteria.assign(depends_on=criteria["text"].map(depends_on)).reset_index(drop=True),
                "none_violated",
            ),
            flow=(FlowStep("Labelled pairs", len(table)), FlowStep("With a criterion's text", len(pairs))),
            counts={
                "Pairs with no criterion text": len(table) - len(pairs),
                "Cases with no stated age": int(demographics["age"].isna().sum()),
                "Cases with no stated gender": int(demographics["gender"].isna().sum()),
            },
            remarks=("Age and gender are read from the case text by rule.",),
        )
        return {"matching": cohort}
