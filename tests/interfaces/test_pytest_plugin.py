from pathlib import Path

from support import PYTEST, SMALL, UNWIND, cli, command, plugin, rows


def test_pytest_selects_jobs_and_marks_the_rest_missing():
    options = ["--optgap-scenario", "broker-partial-xi0:steps=50", "--optgap-paths=9"]
    options += [f"--optgap-controller={name}" for name in ("idle", "frozen", "optimal")]
    printed = command(*PYTEST, "--optgap", "quick", *options, "-k", "idle or frozen").stdout
    assert "1 passed, 1 skipped" in printed
    assert [rows()[name]["status"] for name in ("idle", "frozen", "optimal")] == ["ok", "n/a", "missing"]
    assert "nearest is 'quick'" in command(*PYTEST, "--optgap", "quik", status=2).stderr


def test_a_session_that_stops_early_leaves_no_old_board():
    flags = plugin(UNWIND)
    Path("suite.toml").write_text(f'plugins = "mine.py"\nscenarios = "{SMALL}"\ncontrollers = "jitter"\npaths = 9')
    cli("run", "suite.toml")
    assert flags == plugin(UNWIND.replace("inventory", "typo"))
    command(*PYTEST, "--optgap", "suite.toml", "-n", 2, "-x", status=2)
    assert rows()["jitter"]["status"] == "failed"


def test_an_option_that_holds_a_function_works_under_xdist():
    source = """
from collections.abc import Callable

class Shaped(optgap.Controller):
    name = "shaped"
    seeded = False
    shape: Callable = staticmethod(lambda held: -20 * held)

    def fit(self, task):
        return lambda obs: self.shape(obs["inventory"])
"""
    plugin(source + UNWIND)
    flags = [
        "--optgap-plugin=mine.py",
        f"--optgap-scenario={SMALL}",
        "--optgap-controller=shaped",
        "--optgap-controller=unwind",
    ]
    command(*PYTEST, "--optgap", "quick", *flags, "-n", 2)
    assert rows()["shaped"]["regret"] == rows()["unwind"]["regret"] > 0
