"""Every built-in keeps the contract that outside plugins are held to."""

import pytest

from fairbench import DatasetPlugin
from fairbench.discovery.registry import installed
from fairbench.testing import assert_contract, made_up_cohort

SMALL = {"patients": 120, "epochs": 2}
OWN_SETTINGS = {
    "llm_paraphrase": {"model": "HuggingFaceTB/SmolLM2-135M-Instruct"},
}
OPEN_DATA = {
    "diabetes130": "diabetes-130",
    "challenge2012": "challenge-2012",
    "neiss": "neiss",
    "meds": "mimic-iv-demo-meds",
    "stroke_ist": "ist",
    "trialgpt": "trialgpt-criterion-annotations",
}
NEEDS_NO_FILES = [
    name
    for name, plugin in installed().plugins.items()
    if not isinstance(plugin, DatasetPlugin) or plugin.simulate
]


def test_none_failed_to_load():
    assert not installed().broken


@pytest.mark.parametrize("name", NEEDS_NO_FILES)
def test_built_in(name):
    fields = installed().find(name).settings.model_fields
    small = {key: value for key, value in SMALL.items() if key in fields}
    assert_contract(name, small | OWN_SETTINGS.get(name, {}))


@pytest.mark.parametrize("name", OPEN_DATA)
def test_open_dataset(name, open_data):
    assert_contract(name, data=open_data(OPEN_DATA[name]))


def test_table(tmp_path):
    cohort = made_up_cohort()
    table = cohort.records.demographics.join(cohort.records.static).assign(label=cohort.labels)
    table.to_csv(tmp_path / "ward.csv", index=False)
    assert_contract("table", data=tmp_path / "ward.csv")
