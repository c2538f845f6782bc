"""What users call: run, audit, cohort and the ablations."""
