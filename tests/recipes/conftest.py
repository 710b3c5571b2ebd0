import pytest


@pytest.fixture
def with_reports():
    """For a test that looks at a run's report. The others skip it, since it takes longer than a tiny run."""


@pytest.fixture(autouse=True)
def small_overheads(request, monkeypatch):
    if "with_reports" not in request.fixturenames:
        monkeypatch.setattr("bonspiel.recipes.run.report.write_report", lambda *_: None)
    monkeypatch.setattr("bonspiel.recipes.sb3.task._RANDOM_GAMES", 2**13)
