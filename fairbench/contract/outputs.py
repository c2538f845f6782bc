"""Calls a fitted method and checks what it returns, for the runner and for `fairbench check` alike."""

from typing import Any

import numpy as np

from fairbench.contract.inputs import Inputs

# Rounded probabilities may miss a sum of 1 by this much.
ROUNDING = 1e-3
FRONTIER = "frontier "
"""Begins the name of the adjusted scores at each setting of a frontier."""


class Breach(Exception):
    """A plugin broke the contract. The message says how, and what to change."""


def method_outputs(method: Any, inputs: Inputs) -> dict[str, np.ndarray]:
    """The method's `scores`, with `adjusted` ones and `decisions` if it makes those."""
    outputs = scores_of(method, inputs)
    if hasattr(method, "decide"):
        outputs["decisions"] = _labels(method.decide(inputs, outputs["scores"].copy()), inputs)
    return outputs


def scores_of(method: Any, inputs: Inputs) -> dict[str, np.ndarray]:
    outputs = {"scores": predicted(method, inputs)}
    if hasattr(method, "adjust"):
        outputs["adjusted"] = _probabilities(
            "adjust", method.adjust(inputs, outputs["scores"].copy()), inputs
        )
    if hasattr(method, "frontier"):
        for setting, adjusted in method.frontier(inputs, outputs["scores"].copy()).items():
            outputs[f"{FRONTIER}{float(setting)}"] = _probabilities("frontier", adjusted, inputs)
    return outputs


def predicted(method: Any, inputs: Inputs) -> np.ndarray:
    return _probabilities("predict", method.predict(inputs), inputs)


def _probabilities(member: str, returned: Any, inputs: Inputs) -> np.ndarray:
    scores = np.array(returned, dtype=np.float64)
    shape = (len(inputs), 3) if inputs.pairs else (len(inputs),)
    if scores.shape != shape:
        raise Breach(f"{member} returned the shape {scores.shape}, not {shape}.")
    if not np.all((scores >= 0) & (scores <= 1)):
        raise Breach(f"{member} returned NaN, or values outside 0 to 1.")
    if inputs.pairs and not np.allclose(scores.sum(axis=1), 1, atol=ROUNDING):
        raise Breach(f"Each row of {member} must sum to 1.")
    return scores


def _labels(returned: Any, inputs: Inputs) -> np.ndarray:
    decisions, labels = np.asarray(returned), list(range(3 if inputs.pairs else 2))
    if decisions.shape != (len(inputs),) or not np.isin(decisions, labels).all():
        raise Breach(f"decide must return one of the labels {labels} for each example.")
    return decisions.astype(np.int8)
