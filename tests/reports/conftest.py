from tests.support.fixtures import local  # noqa: F401
