import numpy as np
import pandas as pd
import pytest

from fairbench_plugins.datasets.eligibility import stroke
from fairbench_plugins.datasets.eligibility.wording import depends_on


@pytest.mark.parametrize(
    ("text", "attributes"),
    [
        ("Male or female subjects 18 years of age or more", "age"),
        ("Men with prostate cancer", "gender"),
        ("Pregnant or lactating", "age,gender"),
        ("Haemorrhage at any stage of treatment", ""),
        ("Child-Pugh class C", ""),
    ],
)
def test_what_a_criterion_turns_on(text, attributes):
    assert depends_on(text) == attributes


def test_every_ist_rule_is_used_and_none_contradicts_its_opposite():
    book, random = stroke._rulebook()["criteria"], np.random.default_rng(0)
    assert set(book) == set(stroke.stroke_criteria()["rule"])
    values = {
        **dict.fromkeys(("AGE", "RDELAY", "RSBP"), range(200)),
        "TYPE": ["ischaemic", "haemorrhagic", "not a stroke", None],
        "STYPE": ["TACS", "PACS", "LACS", "POCS"],
        "RCONSC": list("FDU"),
        "RHEP24": list("YN"),
    }
    facts = pd.DataFrame({name: random.choice(options, 3000) for name, options in values.items()})
    for rules in (criterion["ist"] for criterion in book.values() if len(criterion.get("ist", ())) == 2):
        match, mismatch = facts.eval(rules["match"]), facts.eval(rules["mismatch"])
        assert match.any() and mismatch.any() and not (match & mismatch).any()
