"""Wordings that mean the same in a clinical note. Model-written; no clinician has reviewed them."""

import re
from collections.abc import Iterable
from itertools import groupby


def _groups(table: str) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(map(str.strip, group.split("="))) for group in re.split(r"[;\n]", table.strip()))


# Abbreviations with several common meanings (MS, PE, RA, MI, PT) are left out.
CONDITIONS = _groups("""
dyspnea = shortness of breath = breathlessness = difficulty breathing = breathing difficulty
hypertension = HTN; tachycardia = rapid heart rate; bradycardia = slow heart rate; fatigue = tiredness
epistaxis = nosebleed; headache = cephalalgia; erythema = redness; dysphagia = difficulty swallowing
jaundice = icterus; insomnia = sleeplessness; drowsy = somnolent = sleepy
COPD = chronic obstructive pulmonary disease; CHF = congestive heart failure
coronary artery disease = CAD; atrial fibrillation = afib; myocardial infarction = heart attack
CKD = chronic kidney disease = chronic renal disease; AKI = acute kidney injury = acute renal injury
ESRD = end-stage renal disease; renal failure = kidney failure; liver failure = hepatic failure
UTI = urinary tract infection; DVT = deep vein thrombosis; GERD = gastroesophageal reflux disease
TIA = transient ischemic attack; OSA = obstructive sleep apnea; OUD = opioid use disorder
closed head injury = closed head trauma; subdural hematoma = SDH; subarachnoid hemorrhage = SAH
traumatic brain injury = TBI; upper respiratory infection = URI; hyperlipidemia = HLD
benign prostatic hyperplasia = BPH; CABG = coronary artery bypass graft; acetaminophen = paracetamol
furosemide = frusemide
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
consistent with = in keeping with; concerning for = worrisome for; evidence of = sign of
shows = demonstrates = reveals; showed = demonstrated = revealed; requires = necessitates
requiring = needing; treated with = managed with; will continue = will carry on; will monitor = will watch
assessment = evaluation; assessed = evaluated; improving = getting better; unchanged = the same as earlier
decreased = diminished; adequate = sufficient; intermittent = episodic; persistent = ongoing
medications = medicines = meds; nausea = queasiness; well controlled = well managed
poorly controlled = poorly managed; additionally = in addition; however = nevertheless
clavicle = collarbone; patella = kneecap; scapula = shoulder blade; coccyx = tailbone
sternum = breastbone; great toe = big toe; little finger = pinky finger = small finger
abdominal pain = abd pain; bilateral = bilat; multiple = mult; nondisplaced = non-displaced
foreign body = foreign object; motor vehicle accident = motor vehicle crash = MVC
prior to arrival = before arrival; pain and swelling = swelling and pain
pain & swelling = swelling & pain; nausea and vomiting = vomiting and nausea = n/v
nausea or vomiting = vomiting or nausea; fever or chills = chills or fever
radius and ulna = ulna and radius; tibia and fibula = fibula and tibia; unable to = not able to
outstretched = stretched-out; accidentally = by accident; backwards = backward; past medical history = PMH
family history = family hx; significant for = notable for = remarkable for; x-ray = radiograph
x-rays = radiographs; intravenous fluids = IV fluids; follow-up = followup; subsequently = afterwards
frequently = often; on examination = on exam; over the past = over the last = during the past
sudden onset = abrupt onset; radiating to = spreading to; radiates to = spreads to
diagnosed with = given a diagnosis of; recurrent = recurring; primary care physician = primary care doctor
tender to palpation = tender on palpation; regular rate and rhythm = regular rhythm and rate
clear to auscultation = clear on auscultation; weight loss = loss of weight; weight gain = gain in weight
occasionally = sometimes; as well as = along with; associated with = accompanied by
""")
# The members of a group can stand in for each other.
EQUIVALENTS = CONDITIONS + PHRASES

# These are close enough to accept in a paraphrase, but cannot be swapped blindly ("pulmonary hypertension").
NEAR_CONDITIONS = _groups("""
hypertension = high blood pressure; hypotension = low blood pressure; edema = swelling = oedema
stenosis = narrowing = narrowed; stroke = CVA; cancer = malignancy; dyspnea = SOB
myocardial infarction = MI; opioid = opiate; confusion = confused; agitation = agitated
vomiting = emesis = vomited = threw up; itching = pruritus; fainting = syncope; diaphoresis = sweating
fever = pyrexia; diabetes = diabetes mellitus; contusion = contusions = bruise = bruises = cont = contu
hemorrhage = bleeding; fracture = fractures = fractured = fx = fxs = broken = broke
laceration = lacerations = lacerated = lac = lacs
abrasion = abrasions = abr = abras = abrs = scrape = scrapes; sprain = sprains = sprained = spr
strain = strains = strained = str; dislocation = dislocated = disloc
""")
NEAR_EQUIVALENTS = NEAR_CONDITIONS + _groups("""
diagnosis = dx; injury = injuries = injured = inj = hurt; injuring = hurting; pain = px = pn
patient = pt = individual; history = hx; symptoms = sx; closed = clsd; with = w/; without = w/o
loss of consciousness = LOC; closed head injury = CHI; complains of = c/o = complaining of = describes
denies = does not report; denied = did not report; struck = hit; striking = hitting
states = sts = says = reports; presents = comes in = arrives; presented = came in = arrived
fell = had a fall = took a fall; fall = falling; sustained = suffered; attempting = trying
attempted = tried; car = automobile
""")

# Common drugs whose names have no telling ending, and brands.
DRUGS = """
albuterol allopurinol amiodarone aspirin atropine buprenorphine bupropion clonidine clopidogrel codeine
dexamethasone digoxin diltiazem dopamine fentanyl fluoxetine gabapentin haloperidol hydralazine ibuprofen
insulin ketamine ketorolac levetiracetam levothyroxine lidocaine lithium methotrexate morphine naloxone
naproxen nitroglycerin olanzapine ondansetron oxygen phenytoin potassium prednisone propofol quetiapine
sertraline spironolactone tamsulosin tramadol verapamil warfarin advil aleve ambien ativan augmentin bactrim
benadryl cipro coumadin dilaudid eliquis flagyl haldol keflex keppra lantus lasix levaquin levophed lipitor
lopressor lovenox motrin narcan neurontin norco norvasc percocet plavix pradaxa prilosec protonix prozac
rocephin seroquel suboxone synthroid toradol tylenol valium versed vicodin xanax xarelto zofran zoloft zosyn
"""

SIDES = {"left": ("lt", "l"), "right": ("rt", "r")}
PLACE_ON_THE_BODY = (
    r"(?:upper|lower|lwr|distal|proximal|medial|lateral|anterior|posterior|mid|index|middle|ring|little|pinky"
    r"|great|big|[1-5](?:st|nd|rd|th)|first|second|third|fourth|fifth|radial|ulnar|tibial|fibular|femoral)"
)
BODY_PART = (
    r"(?:chest wall|head|scalp|face|forehead|eyebrow|eyelid|eye|ear|cheek|nose|lip|chin|jaw|neck|shoulder"
    r"|clavicle|scapula|arm|humerus|elbow|olecranon|forearm|radius|ulna|wrist|scaphoid|hand|metacarpal|thumb"
    r"|finger|rib|chest|breast|lung|abdomen|flank|kidney|back|hip|groin|buttock|thigh|femur|knee|patella|leg"
    r"|shin|calf|tibia|fibula|ankle|malleolus|heel|foot|metatarsal|toe|skull|extremity)s?"
)
# Elsewhere, these words are a departure, litres, a respiratory therapist, "right away" and "left back".
SIDE = re.compile(
    r"(?<![\w/'&])(?<!\d )(left|right|[lr]t?)(?:\. ?| +)"
    rf"(?=(?!back|face)(?:{PLACE_ON_THE_BODY}|{BODY_PART}|side)\b)",
    re.I,
)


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
