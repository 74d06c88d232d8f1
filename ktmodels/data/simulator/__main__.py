"""`python -m ktmodels.data.simulator FOLDER` writes the sample course."""

import argparse
from pathlib import Path

from ktmodels.data.simulator.files import write_folder
from ktmodels.data.simulator.simulation import simulate

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write the simulated sample course and its planted truth.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    write_folder(simulate(), folder)
