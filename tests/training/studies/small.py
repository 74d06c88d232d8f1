"""A course and models that are cheap enough to study many times."""

from ktmodels.training.studies.study import Entry, Study
from tests.models.courses import course

LOG = course(30)
LR = Entry("best-lr", "best-lr")
# Its weights barely leave zero.
STIFF = Entry("stiff", "best-lr", {"penalty": 1000.0})
FILTER = Entry("filter", "lens", {"predictor": "filter"})
PAIR = Study((STIFF, LR))
