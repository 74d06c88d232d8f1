"""A course and models that are cheap enough to study many times."""

import io
from dataclasses import replace

from ktmodels.training.checks.courses import course
from ktmodels.training.studies.pykt import write_pykt
from ktmodels.training.studies.study import Entry, Study

_FULL = course(30)
LOG = replace(_FULL, answers=_FULL.answers[["student", "question", "correct", "timestamp"]])
LR = Entry("best-lr", "best-lr")
# Its weights barely leave zero.
STIFF = Entry("stiff", "best-lr", {"penalty": 1000.0})
FILTER = Entry("filter", "lens", {"predictor": "filter"})
PAIR = Study((STIFF, LR))


def pykt_archive(study, log, labels=None):
    write_pykt(file := io.BytesIO(), study, log, labels)
    return file.getvalue()
