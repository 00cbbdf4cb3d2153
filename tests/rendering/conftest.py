import json

import pytest

from support import NASTY, SMALL, UNWIND, cli, plugin

MORE = """
class Raises(Unwind):
    name = "raises"
    def fit(self, task): raise ValueError("<b>bold</b> \\x1b[31m| & \\n# heading")

class Logs(Jitter):
    name = "logs"
    def fit(self, task):
        task.log(validation=-1.0)
        return super().fit(task)
"""


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """A reported run with hostile labels, a failed row, an n/a one, two budgets and two varied options."""
    folder = tmp_path_factory.mktemp("report")
    entries = [f'{{ name = "logs:rate={5 + n}", label = {json.dumps(label)} }}' for n, label in enumerate(NASTY)]
    (folder / "suite.toml").write_text(
        f'scenarios = [{{ name = "{SMALL}", label = "../../<i>up" }}, "broker-partial-xi0:steps=50"]\n'
        f'controllers = [{", ".join(entries)}, "raises", "idle", "heuristic", "analytic", "frozen"]\nseeds = 2\npaths = 50\n'
        f'[[blocks]]\nscenarios = ["broker-partial-xi0:steps=50"]\ncontrollers = ["sysid-lqr"]\nbudget = [5000, 50000]\n'
        f'[[blocks]]\nscenarios = ["broker-partial-xi0:steps=50,impact=0.002"]\ncontrollers = ["idle"]'
    )
    printed = cli("run", "suite.toml", *plugin(UNWIND + MORE, folder / "mine.py"), cwd=folder, status=1)
    assert "\x1b" not in printed.stdout + printed.stderr
    cli("report", "optgap-results", cwd=folder)
    return folder / "optgap-results"
