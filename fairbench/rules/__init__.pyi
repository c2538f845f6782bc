from .defaults import DEFAULT_WEIGHT as DEFAULT_WEIGHT
from .defaults import FRONTIER_WEIGHTS as FRONTIER_WEIGHTS
from .defaults import MOST_WEIGHT as MOST_WEIGHT
from .fitting import OffsetProblem as OffsetProblem
from .offsets import Offsets as Offsets
from .offsets import log_odds as log_odds
from .offsets import shifted as shifted
