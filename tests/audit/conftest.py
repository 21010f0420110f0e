import shutil
from pathlib import Path

import pytest

import fairness
from tests.audit.remake import STORED


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    directory = tmp_path_factory.mktemp("built")
    for name in ("study.toml", "data.csv"):
        shutil.copy(STORED / name, directory)
    fairness.build(directory / "study.toml", out=directory / "report", formats="csv", jobs=1)
    return directory


@pytest.fixture
def working_directory(built, tmp_path, monkeypatch):
    """The working directory holds study.toml, data.csv and a report that was built somewhere else."""
    monkeypatch.chdir(shutil.copytree(built, tmp_path / "a/b/work"))
    return Path.cwd()


@pytest.fixture
def stored(tmp_path):
    """A copy of the format 1 report, beside its inputs."""
    return shutil.copytree(STORED, tmp_path / "stored") / "report"
