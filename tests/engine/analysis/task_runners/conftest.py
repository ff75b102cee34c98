import pytest

from tests.support.engine.task_project import TaskProject


@pytest.fixture
def project(engine, catalog, tmp_path):
    return TaskProject(engine, catalog, tmp_path)
