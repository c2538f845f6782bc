"""Wordings that mean the same in a clinical note. Model-written; no clinician has reviewed them."""

import re
from collections.abc import Iterable
from itertools import groupby


def _groups(table: str) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(map(str.strip, group.split("="))) for group in re.split(r"[;\n]", table.strip()))


# Abbreviations with several common meanings (MS, PE, RA, MI, PT) are left out.
CONDITIONS = _groups("""
dyspnea = shortness of breath = breathlessness = difficulty breathing = breathing difficulty
hypertension = HTN; tachycardia = rapid heart rate; bradycardia = slow heart rate
fever = pyrexia; vomiting = emesis; itching = pruritus; fainting = syncope; fatigue = tiredness
headache = cephalalgia; diaphoresis = sweating; erythema = redness; dysphagia = difficulty swallowing
hemorrhage = bleeding; jaundice = icterus; insomnia = sleeplessness; drowsy = somnolent = sleepy
COPD = chronic obstructive pulmonary disease; CHF = congestive heart failure
coronary artery disease = CAD; atrial fibrillation = afib; myocardial infarction = heart attack
CKD = chronic kidney disease = chronic renal disease; AKI = acute kidney injury = acute renal injury
ESRD = end-stage renal disease; renal failure = kidney failure; liver failure = hepatic failure
UTI = urinary tract infection; DVT = deep vein thrombosis; GERD = gastroesophageal reflux disease
TIA = transient ischemic attack; OSA = obstructive sleep apnea; OUD = opioid use disorder
CABG = coronary artery bypass graft; acetaminophen = paracetamol; furosemide = frusemide
""")
PHRASES = _groups("""
ICU = intensive care unit; SICU = surgical intensive care unit; emergency department = emergency room
blood pressure = BP; heart rate = pulse rate; respiratory rate = breathing rate; vital signs = vitals
oxygen saturation = O2 saturation; urine output = urinary output; electrocardiogram = ECG = EKG
chest x-ray = chest radiograph = CXR; white blood cell = white cell; labs = laboratory tests
nasal cannula = nasal prongs; Foley catheter = urinary catheter; central line = central venous catheter
postoperative = post-op = postsurgical; preoperative = pre-op = presurgical; status post = s/p
history of = h/o; medical history = medical background; mental status = mental state
physical examination = physical exam; physical therapy = physiotherapy; NPO = nothing by mouth
as needed = as required = PRN; twice daily = twice a day; by mouth = orally; bilaterally = on both sides
within normal limits = within the normal range; unremarkable = without notable findings
afebrile = apyrexial; overnight = during the night; currently = at present; previously = formerly
approximately = roughly; prior to = before; due to = because of; consistent with = in keeping with
concerning for = worrisome for; evidence of = sign of; complains of = describes
complaining of = describing; denies = does not report; denied = did not report
presents with = comes in with; presented with = came in with; presents to = comes to
presented to = came to; underwent = went through; transferred to = moved to
shows = demonstrates = reveals; showed = demonstrated = revealed; noted = observed; appears = seems
remains = continues to be; remained = stayed; requires = necessitates; requiring = needing
started on = placed on = commenced on; treated with = managed with
will continue = will carry on; will monitor = will watch; tolerating = coping with
monitoring = surveillance; assessment = evaluation; assessed = evaluated; improving = getting better
worsening = deteriorating; unchanged = the same as earlier; elevated = raised
decreased = diminished; adequate = sufficient; intermittent = episodic; persistent = ongoing
comfortable = at ease; ambulating = walking; ambulated = walked
medications = medicines; medication = medicine; incision = surgical wound; nausea = queasiness
well controlled = well managed; poorly controlled = poorly managed
at the bedside = by the bed; oriented = orientated; also = additionally; however = nevertheless
""")
# The members of a group can stand in for each other.
EQUIVALENTS = CONDITIONS + PHRASES

# These are close enough to accept in a paraphrase, but cannot be swapped blindly ("pulmonary hypertension").
NEAR_EQUIVALENTS = _groups("""
hypertension = high blood pressure; hypotension = low blood pressure; edema = swelling = oedema
stenosis = narrowing = narrowed; stroke = CVA; cancer = malignancy; fracture = broken; dyspnea = SOB
myocardial infarction = MI; opioid = opiate; confusion = confused; agitation = agitated
""")


def phrase_pattern(phrases: Iterable[str]) -> str:
    """Matches the longest of these at a place, as whole words. Shared first letters are tested once."""

    def branches(endings: list[str]) -> str:
        options = [
            re.escape(letter) + branches([ending[1:] for ending in group])
            for letter, group in groupby(filter(None, endings), key=lambda ending: ending[0])
        ]
        if "" in endings:
            options.append("")
        return options[0] if len(options) == 1 else f"(?:{'|'.join(options)})"

    return rf"(?<![\w/-]){branches(sorted(set(phrases)))}(?![\w/-])"
