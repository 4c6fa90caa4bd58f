import pytest

from tests.real_hosts.model import ScriptedModel


@pytest.fixture
def model():
    server = ScriptedModel()
    yield server
    server.shutdown()
    server.server_close()
