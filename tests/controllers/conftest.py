import pytest


@pytest.fixture(autouse=True)
def _short_validation(monkeypatch):
    monkeypatch.setattr("optgap.simulation.validation.VALIDATION_STEPS", 20_000)
