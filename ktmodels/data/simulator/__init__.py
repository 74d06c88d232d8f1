"""Simulated students with known mastery, prerequisites, transfer, forgetting and load."""

from ktmodels.data.simulator.cohort import Cohort, Outcome
from ktmodels.data.simulator.curriculum import Curriculum
from ktmodels.data.simulator.settings import SimulationSettings
from ktmodels.data.simulator.simulation import Simulation, simulate

__all__ = ["Cohort", "Curriculum", "Outcome", "Simulation", "SimulationSettings", "simulate"]
