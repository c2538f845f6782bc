"""A tiny made-up OMOP export."""

from tests.plugins.datasets.hospital.sources import DAY, Source, at

# Ids of real exports use all 64 bits, which a float would round.
BIG = 2**62
HEART_RATE, TEMPERATURE, GLUCOSE, CREATININE = 3027018, 3020891, 3004501, 3016723
CONCEPTS = {
    1: ("SNOMED", "operation"),
    2: ("ICD10CM", "F05"),
    3: ("ICD9CM", "304.00"),
    4: ("ICD10CM", "F10.231"),
    5: ("LOINC", "14749-6"),
    6: ("LOINC", "LP21258-6"),
    7: ("SOPT", "21"),
    8: ("SNOMED", "364075005"),
}


def when(prefix, hours, timed=True):
    return {f"{prefix}_date": at(hours)[:10], f"{prefix}_datetime": at(hours) if timed else None}


class Omop(Source):
    dataset = "starr"

    def __init__(self, folder):
        super().__init__(folder)
        for concept, (vocabulary, code) in CONCEPTS.items():
            self.add("concept", concept_id=concept, vocabulary_id=vocabulary, concept_code=code)
        self.add("concept_ancestor", ancestor_concept_id=4301351, descendant_concept_id=1)

    def patient(self, number, procedure=1, **person):
        groups = {"gender_concept_id": 8532, "race_concept_id": 8527, "ethnicity_concept_id": 38003564}
        self.add("person", **{"person_id": number, "year_of_birth": 2080, **groups, **person})
        self.visit(number, -2, 5 * DAY)
        self.visit(number, 300 * DAY, 300 * DAY, concept=9202)
        self.procedure(number, 0, procedure)
        self.condition(number, 0)
        self.value(number, 3019550, 1, 140)

    def procedure(self, number, hours, concept=1, timed=True, **columns):
        row = {"person_id": number, "procedure_concept_id": concept, **when("procedure", hours, timed)}
        self.add("procedure_occurrence", **row | columns)

    def visit(self, number, began, ended, concept=9201, timed=True):
        ids = {"visit_occurrence_id": BIG + len(self.rows["visit_occurrence"]), "person_id": number}
        times = {**when("visit_start", began, timed), **when("visit_end", ended, timed)}
        self.add("visit_occurrence", **ids, visit_concept_id=concept, **times, admitted_from_concept_id=0)

    def condition(self, number, hours, concept=0, source=None, **columns):
        row = {"person_id": number, "condition_concept_id": concept, "condition_source_concept_id": source}
        self.add("condition_occurrence", **row, **when("condition_start", hours), **columns)

    def value(self, number, concept, hours, value, unit=None, spelt=None, table="measurement", **columns):
        row = {"person_id": number, f"{table}_concept_id": concept, **when(table, hours)}
        row |= {"value_as_number": value, "unit_concept_id": unit, "unit_source_value": spelt}
        self.add(table, **row | columns)
