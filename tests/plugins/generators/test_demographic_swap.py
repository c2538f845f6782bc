import numpy as np
import pandas as pd
import pytest

from fairbench_plugins.generators.demographic_swap import SwapSettings, create


def swap(train, values=None, seed=0):
    generator = create(SwapSettings())
    generator.fit(train, seed=seed, device="cpu")
    return generator.generate(train if values is None else values, seed=seed, device="cpu")


@pytest.fixture
def patients():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": random.uniform(50, 104, 6000),
            "gender": pd.Categorical(random.choice(["F", "M"], 6000)),
            "race": random.choice(["White", "Black", "Asian", "Unknown"], 6000, p=[0.7, 0.2, 0.05, 0.05]),
            "veteran": random.random(6000) < 0.1,
            "income": random.lognormal(size=6000),
        },
        index=random.permutation(6000),
    )


def test_every_attribute_changes_and_the_frame_keeps_its_form(patients):
    swapped = swap(patients)
    assert (swapped != patients).all(axis=None)
    assert (swapped.age // 10 != patients.age // 10).all()
    assert swapped.dtypes.equals(patients.dtypes)


def test_the_other_categories_are_equally_likely_however_rare(patients):
    shares = swap(patients).race[patients.race == "White"].value_counts(normalize=True)
    assert shares.to_dict() == pytest.approx(dict.fromkeys(["Black", "Asian", "Unknown"], 1 / 3), abs=0.03)


def test_the_seed_decides_the_draw(patients):
    assert swap(patients).equals(swap(patients))
    assert not swap(patients).equals(swap(patients, seed=1))


def test_unseen_and_missing_values_become_training_values():
    train = pd.DataFrame({"age": [55.0, 72.0, np.nan], "race": pd.Categorical(["A", "B", None])})
    test = pd.DataFrame({"age": [np.nan, 20.0, 110.0], "race": pd.Categorical(["Z", None, "A"])})
    swapped = swap(train, test)
    assert swapped.age[0] in (55, 72)
    assert swapped.age[1:].tolist() == [72, 55]
    assert swapped.race.isin(["A", "B"]).all()
    assert swapped.race[2] == "B"


def test_an_attribute_with_no_alternative_is_left_alone():
    frame = pd.DataFrame({"age": [60, 60], "gender": ["F", "F"], "payer": [None, None], "x": [np.nan] * 2})
    pd.testing.assert_frame_equal(swap(frame), frame)


@pytest.mark.parametrize("ages", [[0.1, 0.5, 1, 2, 3, 4], [0] * 20 + [1, 2, 3, 4, 5], [0, 0, 0, 1]])
def test_ages_inside_one_decade_still_change(ages):
    frame = pd.DataFrame({"age": ages})
    assert (swap(frame).age != frame.age).all()


def test_no_columns_and_no_rows(patients):
    assert swap(pd.DataFrame(index=range(5))).shape == (5, 0)
    assert swap(patients, patients.iloc[:0]).shape == (0, 5)
