from .fitting import OffsetProblem as OffsetProblem
from .offsets import Offsets as Offsets
from .offsets import log_odds as log_odds
from .offsets import shifted as shifted
from .settings import DEFAULT_WEIGHT as DEFAULT_WEIGHT
from .settings import FRONTIER_WEIGHTS as FRONTIER_WEIGHTS
from .settings import OffsetSettings as OffsetSettings
