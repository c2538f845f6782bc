import gzip
import json

import pytest


@pytest.fixture(scope="session")
def case_notes(open_data):
    """The 53 written cases of the TrialGPT study."""
    with gzip.open(next(open_data("trialgpt-criterion-annotations").glob("*.json.gz"))) as file:
        return sorted({row["note"] for row in json.load(file)})
