import pandas as pd
import pytest

from fairbench import AllAttributeSettings, AttributeSettings, UserError

GROUPS = pd.DataFrame({"race": ["A", "B"], "sex": ["F", "M"], "ward, east*": ["yes", "no"]})


@pytest.mark.parametrize(
    ("attribute", "expected"),
    [
        ("race", {"race": ["A", "B"]}),
        ("sex, race,sex", {"sex": ["F", "M"], "race": ["A", "B"]}),
        (["race", "race * sex"], {"race": ["A", "B"], "race*sex": ["A * F", "B * M"]}),
        ("ward, east*", {"ward, east*": ["yes", "no"]}),
    ],
)
def test_groups_have_a_column_for_each_name(attribute, expected):
    assert AttributeSettings(attribute=attribute).groups(GROUPS).to_dict("list") == expected


def test_all_is_every_attribute():
    assert AllAttributeSettings().groups(GROUPS).equals(GROUPS)


def test_an_unknown_attribute_is_named():
    with pytest.raises(UserError, match=r"'rase'.*race"):
        AttributeSettings(attribute="sex*rase").groups(GROUPS)
