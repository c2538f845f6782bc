"""What the factories of datasets, generators and methods return."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

if TYPE_CHECKING:
    import numpy as np

    from fairbench.contract.inputs import Inputs, Training
    from fairbench.contract.records import Cohort

Values = TypeVar("Values")


class Loader(Protocol):
    """Reads a dataset. To serve `fairbench audit --dataset`, it may also define:

    - `attributes_of(source, predictions) -> DataFrame`, the groups of each row, with `age` in years;
    - `prediction_columns(predictions) -> dict`, the usual names of `label`, `score` and `patient`.
    """

    def load(self, source: Any) -> Mapping[str, Cohort]:
        """Read the source once and return a cohort for each task, sharing one `Records` where they can.

        `source` is what the user gave: a `Path` that exists, a DataFrame, a string with a scheme such as
        `hf://owner/name`, or None when a dataset with no `access` was given nothing.
        """


class Generator(Protocol[Values]):
    """Makes the counterpart of one modality, row for row.

    Demographics are a raw DataFrame. Series are imputed and standardised `[records, steps, variables]`.
    Notes are a list of scrubbed texts; each must be rewritten without regard to the others, since they are
    generated once for all folds and `fit` is never called on them.

    An optional `report() -> dict[str, float]` gives aggregate quality figures for the result file.
    """

    def fit(self, values: Values, *, seed: int, device: str) -> None: ...

    def generate(self, values: Values, *, seed: int, device: str) -> Values: ...


class Method(Protocol):
    """A predictor. It may also define:

    - `adjust(inputs, scores) -> scores`, which the operating point cuts in place of the reported ones;
    - `frontier(inputs, scores) -> {setting: scores}`, what `adjust` would give at other settings;
    - `decide(inputs, scores) -> labels`, in place of the operating point;
    - `represent(inputs) -> [examples, width]`, for `fairbench ablate tsne`.
    """

    def fit(self, data: Training) -> None: ...

    def predict(self, inputs: Inputs) -> np.ndarray:
        """Probabilities: `[examples]` for an outcome; for matching `[examples, 3]`, indexed by label."""
