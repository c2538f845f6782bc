from .observed import Outcomes as Outcomes
from .observed import Predictions as Predictions
from .scores import AttributeScore as AttributeScore
from .scores import Estimate as Estimate
from .scores import GroupScore as GroupScore
from .scores import MetricScore as MetricScore
from .scores import Scores as Scores
