"""Recognises a published cohort by who is in it, whatever file it was read from."""

import hashlib
import json

import numpy as np

from fairbench.contract.records import Cohort


def cohort_digest(cohort: Cohort) -> str:
    """A hash of each record's patient id, groups and labels, for `DatasetPlugin.open_cohorts`.

    It is taken over plain text, so it depends on neither the order of rows nor the version of a library.
    """
    records, classes = cohort.records, cohort.classes
    labels = np.bincount(cohort.record * classes + cohort.labels, minlength=len(records) * classes)
    labels = labels.reshape(-1, classes)
    names = sorted(records.attributes)
    columns = [map(str, records.patient_ids.tolist()), *(records.attributes[name].tolist() for name in names)]
    rows = sorted(row for row in zip(*columns, labels.tolist(), strict=True) if any(row[-1]))
    return hashlib.sha256(json.dumps([names, rows]).encode()).hexdigest()[:32]
