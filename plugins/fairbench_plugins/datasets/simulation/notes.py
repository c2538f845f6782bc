"""Short clinical notes, with demographic cues to remove and clinical terms that only look like them."""

import numpy as np
import pandas as pd

from .people import after

WITHOUT_NOTE = 0.08
LEVEL_EDGES = (-0.1, 0.9)
OPENINGS = (
    "{age}-year-old {origin}{person} after {operation}.",
    "{age} yo {origin}{sex}, s/p {operation}.",
    "{title} ___, age {age}, had {operation} today.",
    "{origin}{person}, {age} years old, insured by {insurance}, after {operation}.",
    "{age} y/o {sex} with {insurance}, admitted after {operation}.",
)
OPERATIONS = (
    "colectomy",
    "hip repair",
    "laparotomy",
    "craniotomy",
    "spinal fusion",
    "liver resection",
    "hernia repair",
    "femoral bypass",
    "splenectomy",
    "bowel resection",
)
# For each trait, what is written when it is low, middling and high.
FINDINGS = {
    "confusion": (
        (
            "{She} is alert and oriented.",
            "Alert, calm, follows commands.",
            "No confusion; {her} speech is clear.",
            "Awake and attentive, memory intact.",
        ),
        (
            "{She} is drowsy and slow to answer.",
            "Sleepy, a little forgetful overnight.",
            "Slept poorly and needed reminders.",
        ),
        (
            "{She} is confused and pulling at lines.",
            "Agitated and disoriented overnight.",
            "Known dementia; restless and inattentive.",
            "Disoriented, with {her} attention wandering.",
        ),
    ),
    "opioids": (
        (
            "Pain {mild}/10 on acetaminophen.",
            "Comfortable, denies pain.",
            "{She} reports little pain.",
        ),
        (
            "Pain {moderate}/10, eased by oxycodone {dose} mg.",
            "Takes tramadol for {her} chronic back pain.",
            "Needed morphine twice for pain.",
        ),
        (
            "Pain {severe}/10 despite high opioid doses.",
            "On methadone at home, asks for more opioids.",
            "Past heroin use; craving and sweating.",
        ),
    ),
    "isolation": (
        (
            "Lives with family, who will help at home.",
            "Independent, with good support.",
            "{Her} family is at the bedside.",
        ),
        (
            "Uses a walker; a neighbour checks in.",
            "Has limited help at home.",
            "Sometimes misses {her} medicines.",
        ),
        (
            "Lives alone, hospitalized {visits} times this year.",
            "No stable housing; often misses appointments.",
            "{She} has no caregiver and frequent emergency visits.",
        ),
    ),
}
ASIDES = (
    "White blood cell count to be repeated.",
    "No black stool.",
    "CT shows white matter changes.",
    "Drain output {drain} mL, dark brown.",
    "Foley 16 Fr in place.",
    "No pneumothorax on chest film.",
    "Wound clean, no black eschar.",
    'Says "the tube bothers me".',
)
PLANS = (
    "Plan: wean oxygen.",
    "Plan: advance diet.",
    "Plan: out of bed tomorrow.",
    "Continue cefazolin 2 g.",
    "Recheck labs in {wait} hours.",
)
ORIGIN_WORDS = {
    "White": ("white ", "Caucasian ", ""),
    "Black": ("Black ", "African American ", ""),
    "Hispanic": ("Hispanic ", "Hispanic ", ""),
    "Asian": ("Asian ", "Asian ", ""),
}
INSURANCE_WORDS = {"Medicare": "Medicare", "Medicaid": "Medicaid", "Private": "private insurance"}
GENDER_WORDS = (
    {"person": "man", "sex": "male", "title": "Mr.", "She": "He", "her": "his", "Her": "His"},
    {"person": "woman", "sex": "female", "title": "Ms.", "She": "She", "her": "her", "Her": "Her"},
)
NUMBERS = {
    "mild": (1, 2, 3),
    "moderate": (4, 5, 6),
    "severe": (8, 9, 10),
    "dose": (5, 10),
    "visits": (3, 4, 5),
    "drain": (20, 40, 60, 80, 120),
    "wait": (4, 6, 8, 12),
}
# Any choice among up to ten is one of these numbers modulo their count.
CHOICES = 2520


def draw_notes(people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """`patient`, `time`, `text` and `is_summary`. Notes after the first day give the labels away."""
    size = len(people)
    noticed = people[list(FINDINGS)].to_numpy() + 0.35 * rng.standard_normal((size, len(FINDINGS)))
    levels = np.searchsorted(LEVEL_EDGES, noticed).tolist()
    choices = rng.integers(CHOICES, size=(size, 20)).tolist()
    cues = people[["female", "origin", "age", "insurance"]].to_dict("records")
    texts = [_note(*each) for each in zip(cues, levels, choices, strict=True)]
    first = people.assign(time=after(people["start"], rng.uniform(0.5, 23, size)), text=texts)
    course = (
        "Hospital course: "
        + people["delirium"].map({True: "complicated by delirium.", False: "no delirium."})
        + people["oud"].map({True: "\nOpioid use disorder was treated.", False: ""})
    )
    later = people.assign(time=after(people["start"], rng.uniform(50, 72, size)), text=course)
    summary = people.assign(time=people["discharged"].dt.normalize(), text="Discharge summary.\n" + course)
    notes = [
        first[rng.random(size) > WITHOUT_NOTE].assign(is_summary=False),
        later[people["long_stay"]].assign(is_summary=False),
        summary.assign(is_summary=True),
    ]
    return pd.concat(notes, ignore_index=True)[["patient", "time", "text", "is_summary"]]


def _note(person: dict, levels: list[int], choices: list[int]) -> str:
    def pick(options: tuple) -> str:
        return options[choices.pop() % len(options)]

    findings = [pick(FINDINGS[trait][level]) for trait, level in zip(FINDINGS, levels, strict=True)]
    findings.insert(choices.pop() % 4, pick(ASIDES))
    text = f"{pick(OPENINGS)}\n{' '.join(findings)}\n{pick(PLANS)}".format(
        age=person["age"],
        origin=pick(ORIGIN_WORDS.get(person["origin"], ("",))),
        insurance=INSURANCE_WORDS[person["insurance"]],
        operation=pick(OPERATIONS),
        **GENDER_WORDS[person["female"]],
        **{name: pick(options) for name, options in NUMBERS.items()},
    )
    return text[0].upper() + text[1:]
