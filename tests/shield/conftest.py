import pytest

from tests.gateway.conftest import provider, start  # noqa: F401
from tests.support.fixtures import alone, local, reader, session, shared  # noqa: F401


@pytest.fixture
def shielded(session):  # noqa: F811
    session.use_policy("shield: true")
    return session
