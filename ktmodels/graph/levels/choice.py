"""The teacher agent that speaks through the user's language model."""

from ktmodels.graph.levels.built_in import BuiltInTeacher
from ktmodels.graph.levels.contract import Teacher
from ktmodels.graph.levels.endpoint import EndpointTeacher
from ktmodels.graph.proposers import Proposer
from ktmodels.graph.proposers.endpoint import EndpointProposer


def teacher_for(proposer: Proposer) -> Teacher:
    return EndpointTeacher(proposer) if isinstance(proposer, EndpointProposer) else BuiltInTeacher(proposer)
