import io

import pandas as pd
import pytest
from click.testing import CliRunner

from ktmodels.cli import main


class Terminal:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status=0):
        result = CliRunner().invoke(
            main,
            list(map(str, arguments)),
            env={"MASTERYLENS_HOME": str(self.folder / "home")},
            catch_exceptions=False,
        )
        assert result.exit_code == status, result.output
        return result

    def table(self, *arguments):
        text = dict.fromkeys(("student", "question", "concept"), "str")
        return pd.read_csv(io.StringIO(self(*arguments).stdout), dtype=text, keep_default_na=False)

    def file(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")
        return self.folder / name


@pytest.fixture
def masterylens(tmp_path):
    return Terminal(tmp_path)
