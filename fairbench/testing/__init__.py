"""The plugin contract as checks, and small made-up data to test plugins on."""

from fairbench.testing.contract import assert_contract, check_plugin
from fairbench.testing.made_up import made_up_cohort, made_up_training
from fairbench.testing.verdicts import Verdict

__all__ = ["Verdict", "assert_contract", "check_plugin", "made_up_cohort", "made_up_training"]
