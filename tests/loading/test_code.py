"""Whose code a job runs."""

import json
import os
from pathlib import Path

import optgap
from optgap.installation import SCORING_CODE
from support import ON_SMALL, SMALL, UNWIND, cli, plugin, rows, run


def test_two_plugins_keep_their_own_helpers_of_one_name():
    flags = []
    for name, rate in (("a", 5), ("b", 20)):
        source = UNWIND.split("class Jitter")[0].replace('"unwind"', repr(name)).replace("self.rate", "helper.RATE")
        flags += plugin("import helper\n" + source, f"{name}/plugin.py")
        Path(name, "helper.py").write_text(f"RATE = {rate}")
    cli("run", *ON_SMALL, "-c", "a", "-c", "b", "-c", "unwind", *flags, *plugin(UNWIND), "-j", 1)
    assert rows()["a"]["regret"] > rows()["b"]["regret"] == rows()["unwind"]["regret"]


def test_packages_of_one_name_that_are_imported_late_stay_apart():
    source = """
class Late(optgap.Controller):
    name = NAME
    seeded = False

    def fit(self, task):
        from models.net import RATE
        task.report(rate=RATE)
        return task.idle
"""
    flags = []
    for name, rate in (("a", 5), ("b", 20)):
        flags += plugin(source.replace("NAME", repr(name)), f"{name}/plugin.py")
        Path(name, "models").mkdir()
        Path(name, "models/net.py").write_text(f"RATE = {rate}")
    cli("run", *ON_SMALL, "-c", "a", "-c", "b", *flags, "-j", 1)
    assert (rows()["a"]["rate"], rows()["b"]["rate"]) == (5, 20)


def test_a_path_option_means_what_was_typed_and_may_hold_code():
    source = """
import os, sys
from pathlib import Path
os.chdir(Path(__file__).parent)

class FromRepo(optgap.Controller):
    name = "from-repo"
    seeded = False
    repo: Path

    def fit(self, task):
        sys.path.insert(0, str(self.repo))
        import agent
        task.report(rate=agent.RATE)
        return task.idle
"""
    flags = plugin(source, "project/mine.py")
    for folder, rate in (("repo", 50), ("project/repo", 5)):
        Path(folder).mkdir()
        Path(folder, "agent.py").write_text(f"RATE = {rate}")
    writes_bytecode = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    cli("run", *ON_SMALL, "-c", "from-repo:repo=repo", *flags, env=writes_bytecode)
    assert rows()["from-repo:repo=repo"]["rate"] == 50


def test_the_key_covers_every_module_that_a_job_runs_and_no_report_code():
    source = """
import json, sys
import optgap.gym

class Everything(optgap.Controller):
    name = "everything"
    access = "oracle"
    seeded = False

    def fit(self, task):
        task.simulator, task.validation_env(), task.vector_env(2), task.validate(task.idle), optgap.solve_lq, optgap.kernel

        def policy(obs):
            files = [module.__file__ for name, module in sys.modules.items() if name.split(".")[0] == "optgap"]
            (task.directory / "modules.json").write_text(json.dumps(files))
            return task.idle(obs)

        return policy
"""
    cli("run", *ON_SMALL, "-c", "everything", *plugin(source))
    package = Path(optgap.__file__).parent
    files = json.loads((optgap.load().files(SMALL, "everything") / "modules.json").read_text())
    run_by_a_job = {Path(file) for file in files if not file.endswith("__init__.py")}
    assert len(run_by_a_job) > 40
    assert [
        file for file in run_by_a_job if not any(file.is_relative_to(package / part) for part in SCORING_CODE)
    ] == []
    assert not {part.partition("/")[0] for part in SCORING_CODE} & {
        "boards",
        "rendering",
        "interfaces",
        "planning",
        "diagnostics",
    }


def test_a_worker_with_other_scoring_code_refuses_the_job(monkeypatch):
    monkeypatch.setattr("optgap.planning.plan.package_digest", lambda name: "another")
    row = run([SMALL], ["idle"]).loc["idle"]
    assert row.status == "failed"
    assert "version" in row.reason
