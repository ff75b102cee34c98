import shutil

import pytest

from tests.support.deploy.programs import DEPLOY


@pytest.fixture
def deploy(tmp_path):
    """A copy of `deploy/`, without any secrets that were made in this clone."""
    return shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns("secrets"))
