"""What a user may choose about offsets. Nothing here imports a numerical library."""

from typing import Literal

from pydantic import Field

from fairbench.contract.settings import Settings

Target = Literal["eo", "equal_opportunity"]

DEFAULT_WEIGHT = 2.0
FRONTIER_WEIGHTS = (0.0, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)


class OffsetSettings(Settings):
    target: Target = Field("eo", description="Even out sensitivity and false alarms, or sensitivity alone.")
    weight: float = Field(
        DEFAULT_WEIGHT,
        ge=0,
        le=100,
        description="Points of sensitivity worth giving up for one point less of the mean gap.",
    )
