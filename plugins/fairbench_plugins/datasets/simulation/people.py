"""Who the simulated patients are, and what happens to them."""

import numpy as np
import pandas as pd

MINUTE = np.timedelta64(60, "s")
HOUR, DAY = 60 * MINUTE, 1440 * MINUTE
FIRST_DAY = np.datetime64("2012-01-01T00:00:00")
YEARS_OF_SURGERY = 9

# Race and ethnicity, as one value. It is drawn apart from everything else, so only the bias can tie it in.
ORIGINS = {"White": 0.62, "Black": 0.15, "Hispanic": 0.08, "Asian": 0.06, "Other": 0.03, "Unknown": 0.06}
UNDER_RECORDED = "Black"
MOST_MISSED = 0.8
"""The share of that group's outcomes that go unrecorded when `bias` is 1."""
# Only a few fail each of the cohort's filters.
PATHS = {"SICU": 0.52, "TSICU": 0.43, "MICU": 0.035, "ward": 0.015}
UNDER_FIFTY, SHORT_STAY, UNSOUND_TIMES = 0.04, 0.02, 0.004

# Standard normal traits. The first four show in the measurements, the last three in the notes alone.
BODY = ("shock", "infection", "kidney", "sedation")
STORY = ("confusion", "opioids", "isolation")
LOG_ODDS = {
    "delirium": {"": -1.7, "shock": 1.2, "infection": 1, "sedation": 0.6, "confusion": 1.5, "older": 0.9},
    "oud": {"": -3.4, "sedation": 1.4, "infection": 0.5, "opioids": 1.5, "older": -0.8, "medicaid": 0.7},
    "returns": {"": -1.7, "kidney": 1.2, "shock": 0.8, "isolation": 1.3, "older": 0.7, "medicaid": 0.7},
    "died": {"": -3.4, "shock": 0.8, "kidney": 0.3, "older": 0.4},
}


def draw_people(ids: np.ndarray, bias: float, rng: np.random.Generator) -> pd.DataFrame:
    """One row for each patient. The same numbers are drawn whatever the bias, so only records differ."""
    size = len(ids)
    adult = np.clip(50 + 48 * rng.beta(1.5, 2.3, size), 50, 99)
    age = np.where(rng.random(size) < UNDER_FIFTY, rng.uniform(22, 50, size), adult).astype(np.int64)
    cover = np.where(
        age >= 65,
        _choose({"Medicare": 0.78, "Medicaid": 0.06, "Private": 0.16}, size, rng),
        _choose({"Medicare": 0.14, "Medicaid": 0.26, "Private": 0.6}, size, rng),
    )
    people = pd.DataFrame(
        {
            "patient": ids,
            "female": rng.random(size) < 0.45,
            "origin": _choose(ORIGINS, size, rng),
            "age": age,
            "insurance": cover,
            "path": _choose(PATHS, size, rng),
            **{trait: rng.standard_normal(size) for trait in BODY + STORY},
        }
    )
    causes = {"": 1.0, "older": (age - 68) / 11, "medicaid": cover == "Medicaid"}
    for outcome, weights in LOG_ODDS.items():
        log_odds = sum(weight * causes.get(cause, people.get(cause)) for cause, weight in weights.items())
        people[outcome] = rng.logistic(size=size) < log_odds
    for outcome in ("delirium", "oud", "returns"):
        missed = (people["origin"] == UNDER_RECORDED) & (rng.random(size) < MOST_MISSED * bias)
        people[outcome] &= ~missed
    return _with_times(people, rng)


def after(times: pd.Series, hours: np.ndarray | float) -> pd.Series:
    """To the minute, and never at midnight, which in OMOP stands for an unknown time."""
    later = times + np.rint(np.asarray(hours) * 60).astype(np.int64) * MINUTE
    return later.mask(later == later.dt.normalize(), later + MINUTE)


def _with_times(people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    size = len(people)
    start = after(pd.Series(np.full(size, FIRST_DAY)), rng.uniform(0, YEARS_OF_SURGERY * 8766, size))
    short = rng.random(size) < SHORT_STAY
    stay = np.where(short, rng.uniform(6, 22, size), 80 + rng.gamma(2, 50, size))
    admitted, discharged = after(start, -rng.uniform(2, 30, size)), after(start, stay)
    unsound = rng.random(size) < UNSOUND_TIMES
    dies_at_home = ~people["returns"] & (rng.random(size) < 0.02)
    death = after(discharged, rng.uniform(3, 25, size) * 24).where(dies_at_home)
    days_old = (people["age"] + rng.uniform(0.1, 0.9, size)) * 365.25
    return people.assign(
        start=start,
        admitted=admitted,
        discharged=discharged.mask(unsound, after(admitted, -30)),
        left_icu=after(start, np.minimum(stay - 1, rng.uniform(74, 120, size))),
        long_stay=~short & ~unsound,
        born=(start - days_old.to_numpy().astype(np.int64) * DAY).dt.normalize(),
        death=death.mask(people["died"], discharged),
        returns=people["returns"] & ~people["died"],
    )


def _choose(shares: dict[str, float], size: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(list(shares), size, p=list(shares.values()))
