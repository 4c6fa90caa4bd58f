import pytest
from hypothesis import HealthCheck, settings

from tests.harness import Machine, make_narrow_model

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_machine(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("shared"))
    yield machine
    machine.close()


@pytest.fixture
def project(shared_machine):
    """A fresh project on a daemon that the whole run shares. Leave its home and its daemon alone."""
    yield shared_machine.project()
    while shared_machine.bridges:
        shared_machine.bridges.pop().close()


@pytest.fixture
def new_machine(tmp_path_factory):
    """Makes machines of a test's own, for global memory, host files, restarts and teammates."""
    machines = []

    def make(**options):
        machines.append(Machine(tmp_path_factory.mktemp("machine"), **options))
        return machines[-1]

    yield make
    for machine in machines:
        machine.close()


@pytest.fixture
def machine(new_machine):
    return new_machine()


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def narrow_model(tmp_path_factory):
    return make_narrow_model(tmp_path_factory.mktemp("narrow-model"))
