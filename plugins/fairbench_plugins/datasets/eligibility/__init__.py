"""What the patient-trial matching datasets share."""
