import random
import re
import time

import pandas as pd
import pytest

from fairbench.text import scrub

CLINICAL = """
White blood cell count 12, black stool, periventricular white matter changes.
Cirrhosis c/b HE, on lactulose. HE improving. Grade 2 HE.
CIRRHOSIS WITH HE AND ASCITES.
History of MS. Moderate MR. MR angiogram done. MS intact, on MS Contin. QTc 480 ms. The rest is normal.
MODERATE MR. NO EFFUSION. Mild MR. [**Name**] aware.
mRS 2 at baseline; MRS shows a choline peak.
98 F
Temp 98 F with chills, Tmax 101.2 F, T 99F, spiked to 102 F with rigors.
16 F Foley placed. Foley 18 F with clear urine. 28 F chest tube. 14 French catheter.
CABG 3 years ago. For 3 years patient has had pain. Smoked for 40 yrs, quit. Needs 1 yr f/u.
Old infarct, a 3 day old wound and a 10-year-old stent. Gestational age 32 weeks.
HR in the 80s. Walked 50 m with a walker.
Bundle of His, His-Purkinje system, HER2 positive, HER-2/neu negative.
MEN 2A, MEN type 1, red man syndrome, male pattern baldness.
Japanese encephalitis, German measles, black widow bite, black box warning, white coat hypertension.
Sputum white, patient coughing. Stool black pt aware.
The heart, there, other, shear, history, manage, human, herpes, boyish, agent, stage 3.
Do not miss doses.
Ran 50m with ease. Gait 90 m with a rolling walker. Dialysis for 3 years M-F.
Right fem line, s/p fem-pop bypass, on amp and gent. Had 10 BM overnight. Middle Eastern respiratory syndrome.
The wrap sits at the angle of His. Pacing from the His was stable.
Skeletal age of 11 years. Ultrasound age: 9 weeks. The bruise is 2 weeks old and the graft is 6 months old.
T 39.1, 102F with chills. Vitals: 97F 130/70
103F with rigors
Esophagus dilated with a 48F Savary. Passed 51F Maloney easily.
22F three-way placed
10m walk test done. Inhibin 2 MoM. Had 5 y of cough and 8 yrs of pain. Due for 6 mo F/U.
Child-Pugh B on baby aspirin, adult-onset asthma, had polio as a child with no sequelae.
BM x2
HF exacerbation
WM changes on MRI
Stool black, confused overnight.
Healed hernia; Herceptin, heroin, histamine, hissing, herbal tea, headache, shell, together, Memphis.
"""


@pytest.mark.parametrize("text", CLINICAL.strip().splitlines())
def test_clinical_wording_is_untouched(text):
    assert scrub([text]) == [text]


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        (
            "A person with chest pain.",
            "A 67-year-old white man with chest pain.|An 82 y/o African American woman with chest pain.|"
            "A 67M with chest pain.|An elderly Hispanic lady with chest pain.|A 55 yo F with chest pain.|"
            "A sixty-five year old gentleman with chest pain.|A ___ year old female with chest pain.|"
            "A [**Age over 90 **] y.o. male with chest pain.|A 70yoM with chest pain.|"
            "A 70 yo with chest pain.|"
            "A 70-year-old, non-Hispanic Black male with chest pain.|A 61 year\nold man with chest pain.",
        ),
        ("Person s/p CABG", "72F s/p CABG|98 F s/p CABG|59 M s/p CABG|59 YOF s/p CABG|60 y.o. m s/p CABG"),
        (
            "Person with HTN",
            "55 AAF with HTN|55 WM with HTN|AAM with HTN|[**Age over 90 **]F with HTN|67 y/o/m with HTN|"
            "67 yo/f with HTN|78 yo fem with HTN|78 y/o gent with HTN|Nonhispanic man with HTN|"
            "67\u2011year\u2011old man with HTN|82 year \n      old woman with HTN|"
            "Haitian Creole speaking woman with HTN|Non African-American male with HTN",
        ),
        ("Seen with interpreter.", "Seen with Spanish interpreter.|Seen with Cantonese interpreter."),
        ("Calm.", "Primary language: Spanish. Calm.|Language: English Calm.|Age (years): 67 Calm."),
        ("Calm.", "Calm, speaks only Cantonese.|Calm, speaks English."),
        ("On [insurance].", "On MassHealth.|On UnitedHealthcare.|On Medicare A & B.|On Medicare part D."),
        ("A patient fell.", "A 67 yo male patient fell.|A Black patient fell.|An Asian female patient fell."),
        (
            "This person took their pills; we told them to rest.",
            "He took his pills; we told him to rest.|She took her pills; we told her to rest.",
        ),
        ("THIS PERSON IS CALM.", "HE IS CALM.|SHE IS CALM."),
        ("Smith lives with their spouse.", "Mr. Smith lives with his wife.|Ms Smith lives with her husband."),
        ("___ is calm.", "Mrs. ___ is calm.|MR. ___ is calm.|ms. ___ is calm.|Miss ___ is calm."),
        (
            "Service: SURGERY",
            "Sex: F Service: SURGERY|Date of Birth: [**2101-3-4**] Sex:   M Service: SURGERY|"
            "Race/Ethnicity: White, not Hispanic or Latino. Service: SURGERY|Age: 71 Service: SURGERY|"
            "Insurance: Private Service: SURGERY",
        ),
        ("Has [insurance].", "Has Medicare.|Has Medicaid coverage.|Has private insurance.|Has no insurance."),
        ("Person.", "Woman in her late 80s.|Man aged 54.|Male of Irish descent.|Spanish-speaking female."),
        ("___, fell.", "Mr. ___, age 64, fell.|Ms. ___, aged 90, fell."),
        ("Person type 2 DM", "67 yo male type 2 DM|Woman type 2 DM"),
        (
            "Person c/o cough",
            "31F c/o cough|24M c/o cough|58f c/o cough|44/F c/o cough|F/44 c/o cough|WF c/o cough|"
            "11 MOM c/o cough|7MOF c/o cough|9 mo old infant c/o cough|6 m/o F c/o cough|Toddler c/o cough",
        ),
        ("Person ankle injury", "97F ankle injury|22M ankle injury|8 M ankle injury|B/M ankle injury"),
        ("Seen. Person G3P2.", "Seen. 29F G3P2.|Seen. 33 yo F G3P2."),
        (
            "A person with croup",
            "A 19-month-old with croup|A 3-1/2-year-old girl with croup|A five-week-old with croup|"
            "A two-and-a-half-year-old child with croup|A 4 yo Latin boy with croup|An infant with croup",
        ),
        ("A tall, anxious person", "A tall, white anxious woman|A tall, black anxious man"),
        ("Left-handed person with a tremor", "61 yo LHM with a tremor|48 y/o LH WF with a tremor"),
        ("Calm.", "His age is 70. Calm.|Sex/Age: F/31 Calm.|Born in 1961. Calm.|DOB: May 2, 1950 Calm."),
        ("Intact external genitalia", "Intact external male genitalia|Intact external female genitalia"),
        (
            "Common in people who have same-sex partners",
            "Common in men who have sex with men|Common in women who have sex with women",
        ),
        (
            "PERSON FELL OFF THEIR BIKE",
            "12YOM FELL OFF HIS BIKE|12YYOF FELL OFF HERBIKE|9 YUOM FELL OFFHIS BIKE|30YOFFELL OFF HER BIKE|"
            "20YOMALE FELL OFF HIS BIKE|"
            "7YOMC FELL OFF HISBIKE|15 Y O W M FELL OFF HIS BIKE|15 YO HISP FEMALE FELL OFFHER BIKE",
        ),
        (
            "ARM FX PERSON CRIED WHEN THIS PERSON FELL",
            "ARM FX8YOM CRIED WHENHE FELL|ARM FX 8YOF CRIED WHEN SHEFELL",
        ),
        ("Concussion in patient", "Concussion in pediatric patient|Concussion in geriatric patient"),
        ("Another person made them fall", "Another child made them fall|Another boy made them fall"),
        ("A CAR CAUSED THEM TO FALL", "A CAR CAUSED HIMTO FALL|A CAR CAUSEDHER TO FALL"),
        ("İ: Person, calm.", "İ: Man, calm.|İ: woman, calm."),
    ],
)
def test_notes_that_differ_only_in_demographics_become_one(expected, texts):
    assert set(scrub(texts.split("|"))) == {expected}


def test_no_cue_is_left_in_real_case_descriptions(case_notes):
    cue = re.compile(r"\b(s?he|his|her|him|(wo)?man|(fe)?male|boy|girl|yo|year.old|caucasian)\b", re.I)
    assert all(cue.search(note) for note in case_notes if "group of" not in note)
    assert not [note for note in scrub(case_notes) if cue.search(note)]


def test_measurements_survive_among_random_cues():
    chance = random.Random(0)
    cues = ["He is calm.", "A 70 yo white male.", "Sex: F", "Her wife called.", "On Medicare."]
    facts = ["BP 120/80.", "Temp 98.6 F.", "WBC 11.", "Black stool 2 days ago."]
    for _ in range(200):
        parts = chance.choices(cues + facts, k=8)
        [scrubbed] = scrub([" ".join(parts)])
        assert [scrubbed.count(fact) for fact in facts] == [parts.count(fact) for fact in facts]
        assert scrub([scrubbed]) == [scrubbed]


@pytest.mark.parametrize(
    "unit", [" ", "1", "white ", "old, ", "age: ", "a ", "he ", "67 yo ", "_", "his", "ed"]
)
def test_repetitive_text_does_not_stall(unit):
    start = time.process_time()
    scrub([unit * 20_000])
    assert time.process_time() - start < 5


def test_the_recorded_age_leaves_real_narratives(open_data):
    """The coded age, and not the scrubber's patterns, says what to look for."""
    visits = pd.concat(pd.read_csv(path, encoding="latin-1") for path in open_data("neiss").glob("*2016*"))
    ages = (visits["Age"] % 200).astype(str)
    openings = [text[:8] for text in scrub(visits["Narrative"].tolist())]
    assert sum(map(str.__contains__, visits["Narrative"].str[:8], ages)) > 0.7 * len(visits)
    assert sum(map(str.__contains__, openings, ages)) < 0.01 * len(visits)
