import pytest

from tests.authorship.support import Project
from tests.support import fixtures

local = fixtures.local
shared = fixtures.shared


@pytest.fixture
def project(local):
    """A repository, and a signer in this process."""
    return Project(local.box.project, local)
