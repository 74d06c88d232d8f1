"""Language models that propose a course's graph. Importing this loads no model library."""

from ktmodels.graph.downloads import DownloadNeededError
from ktmodels.graph.proposers.built_in import BuiltInProposer
from ktmodels.graph.proposers.choice import choose_proposer
from ktmodels.graph.proposers.contract import Batch, Cache, EdgeProposal, Estimate, Proposer, TagProposal
from ktmodels.graph.proposers.syllabus import Syllabus

__all__ = [
    "Batch",
    "BuiltInProposer",
    "Cache",
    "DownloadNeededError",
    "EdgeProposal",
    "Estimate",
    "Proposer",
    "Syllabus",
    "TagProposal",
    "choose_proposer",
]
