"""Memory and disk under hook traffic: ten events for each atom of the largest size, in short sessions."""

from tests.agent import Agent
from tests.bench import corpus
from tests.bench.kit import resident_mb, show

EVENTS_PER_SESSION, FILES, REPORTS = 20, 500, 5


def run(bench):
    project = bench.project(100)
    for number in range(FILES):
        (project.path / f"{number}.py").write_text(f"def step_{number}():\n    pass\n")
    mcp, home = project.mcp(), project.machine.knowl_home
    sessions = max(10 * max(bench.sizes) // EVENTS_PER_SESSION // REPORTS, 1)
    for report in range(1, REPORTS + 1):
        for number in range(sessions):
            agent = Agent(project, mcp=mcp)
            agent.hook("UserPromptSubmit", prompt=corpus.question(number % 100))
            for step in range(EVENTS_PER_SESSION - 2):
                agent.read(f"{(number * 7 + step) % FILES}.py")
            agent.hook("Stop")
        files = [*home.glob("*.db*"), *(project.path / ".knowl").iterdir()]
        disk = sum(file.stat().st_size for file in files) / 2**20
        events = report * sessions * EVENTS_PER_SESSION
        show(
            f"after {events:,} events",
            f"daemon {resident_mb(project.machine.pid):.0f} MB, disk {disk:.1f} MB",
        )
