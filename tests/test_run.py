"""A run from end to end, through each way in."""

import csv
import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import optgap
from support import ON_SMALL, PYTEST, SMALL, UNWIND, cli, command, plugin, refusal, results, rows


def test_the_board_has_its_figures_order_and_ranks():
    scenario = "broker-cost-half:max_speed=inf,steps=50"
    controllers = ["idle", "unwind", "unwind:rate=20.001", "jitter", "frozen", "certainty-equivalent", "optimal"]
    flags = [word for controller in controllers for word in ("-c", controller)]
    printed = cli(
        "run", "-s", "Broker-Cost-Half: steps=50, max_speed=inf", *flags, *plugin(UNWIND), "--seeds", 3
    ).stdout
    board = rows()
    assert {row["scenario"] for row in board.values()} == {scenario}
    assert [row["payoff"] for row in board.values()] == sorted((row["payoff"] for row in board.values()), reverse=True)
    assert board["optimal"]["regret"] == pytest.approx(0, abs=1e-20)
    assert (board["optimal"]["rank"], board["frozen"]["rank"], board["certainty-equivalent"]["rank"]) == (None, 1, 1)
    assert (board["optimal"]["gap_closed"], board["frozen"]["gap_closed"]) == pytest.approx((1, 0), abs=1e-9)
    assert board["idle"]["rank"] > board["jitter"]["rank"] > board["unwind"]["rank"]
    assert board["idle"]["relative_regret"] == pytest.approx(1)
    assert (board["jitter"]["seeds"], board["unwind"]["seeds"], board["idle"]["paths"]) == (3, 1, 2000)
    for row in board.values():
        assert row["payoff"] == pytest.approx(row["optimum"] - row["regret"])
        assert row["regret_low"] <= row["regret"] <= row["regret_high"]
        assert not row["realised_disagrees"]
    with Path("optgap-results/leaderboard.csv").open() as stream:
        assert {r["controller"]: float(r["regret"]) for r in csv.DictReader(stream)} == {
            name: row["regret"] for name, row in board.items()
        }
    for text in (printed, Path("optgap-results/leaderboard.md").read_text()):
        assert f"{board['unwind']['regret']:.3g}" in text
    loaded = optgap.load()
    by_seed = loaded.per_path.query("controller == 'jitter'").groupby("seed").action_error.mean() ** 0.5
    assert by_seed.mean() == pytest.approx(board["jitter"]["action_rmse"])
    assert list(by_seed) == pytest.approx(list(loaded.per_seed.query("controller == 'jitter'").action_rmse))


def test_all_ways_in_give_one_board_whatever_else_runs():
    late_torch = """
class Late(Unwind):
    name = "late"
    seeded = True
    calls = []

    def fit(self, task):
        import torch
        self.calls.append(task)
        rate = 10 * len(self.calls) + torch.rand(1).item()
        return lambda obs: -rate * torch.as_tensor(obs["inventory"]) + torch.rand(len(obs))
"""
    flags = plugin(UNWIND + late_torch)
    Path("suite.toml").write_text(f'scenarios = ["{SMALL}"]\ncontrollers = ["jitter", "late"]\nseeds = 2\npaths = 4200')
    Path("test_other.py").write_text("raise SystemExit('ordinary tests must not be collected')")
    cli("run", "suite.toml", *flags, "-j", 1, "--out", "one")
    printed = command(*PYTEST, "--optgap", "suite.toml", "--optgap-plugin", "mine.py", "-n", 2).stdout
    optgap.run("suite.toml", controllers=["idle", "jitter"], plugins=["mine.py"], out="python", jobs=2)
    assert "4 passed" in printed
    assert "optgap leaderboard" in printed
    assert rows("one") == rows()
    assert rows("python")["jitter"] | {"rank": 0} == rows()["jitter"] | {"rank": 0}


def test_pytest_selects_jobs_and_marks_the_rest_missing():
    options = ["--optgap-scenario", "broker-partial-xi0:steps=50", "--optgap-paths=9"]
    printed = command(*PYTEST, "--optgap", "quick", *options, "-k", "idle or frozen").stdout
    assert "1 passed, 1 skipped" in printed
    assert [rows()[name]["status"] for name in ("idle", "frozen", "optimal")] == ["ok", "n/a", "missing"]
    assert "nearest is 'quick'" in command(*PYTEST, "--optgap", "quik", status=2).stderr


def test_an_ordinary_pytest_run_and_the_quick_commands_load_nothing_heavy():
    Path("test_mine.py").write_text(
        "import sys\ndef test_light():\n"
        "    assert sorted(m for m in sys.modules if m.startswith('optgap')) == ['optgap', 'optgap.pytest_plugin']\n"
    )
    command(*PYTEST)
    assert not Path("optgap-results").exists()
    cli("run", *ON_SMALL, "-c", "idle")
    for arguments in (["list"], ["--help"], ["run", *ON_SMALL, "-c", "idle"]):
        imported = cli(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
        assert "typer" in imported
        assert not {"torch", "tianshou", "numba", "pandas", "gymnasium"} & set(imported)


def test_a_rerun_does_only_what_is_missing_and_the_latest_run_counts():
    run = ["run", *ON_SMALL, "-c", "jitter", *plugin(UNWIND)]
    cli(*run, "--seeds", 2)
    first, board = results(), rows()
    assert "1 of 3 jobs" in cli(*run, "--seeds", 3).stderr
    cli(*run, "--seeds", 2, "--paths", 30)
    assert "0 of 2 jobs" in cli(*run, "--seeds", 2).stderr
    assert rows() == board
    assert optgap.load().rows[["seeds", "paths"]].values.tolist() == [[3, 40]]
    shutil.copytree(".", "../moved", dirs_exist_ok=True)
    assert "0 of 2 jobs" in cli(*run, "--seeds", 2, cwd="../moved").stderr
    assert "2 of 2 jobs" in cli(*run, "--seeds", 2, "--force").stderr
    assert set(first) < set(results())
    assert first[0].with_suffix(".files").joinpath("seed.txt").read_text() == "0"


def test_editing_anything_that_a_plugin_uses_gives_a_fresh_score():
    source = """
import importlib, sys
from pathlib import Path
from package import top
sys.path.append(str(Path(__file__).parents[1] / "elsewhere"))
import far
computed = importlib.import_module("comp" + "uted")

class Summed(optgap.Controller):
    name = "summed"
    seeded = False
    pretrained = True
    checkpoint: Path

    def fit(self, task):
        import late
        rate = 1 + top.RATE + late.RATE + far.RATE + computed.RATE + float(self.checkpoint.read_text()[7:])
        return lambda obs: -rate * obs["inventory"]
"""
    plugin(source, "own/mine.py")
    parts = ["own/package/deep.py", "own/late.py", "own/computed.py", "elsewhere/far.py", "weights"]
    for name, text in {"own/package/top.py": "from .deep import RATE", **dict.fromkeys(parts, "RATE = 1")}.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)

    def regret():
        found = optgap.run(scenarios=SMALL, controllers="summed:checkpoint=weights", plugins="own/mine.py", paths=20)
        assert found.rows.pretrained[0], found
        return found.rows.regret[0]

    regrets = [regret()]
    for name in [*parts, "own/mine.py"]:
        stamp = Path(name).stat()
        Path(name).write_text(Path(name).read_text().replace("= 1", "= 2"))
        os.utime(name, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))  # so that stale bytecode would pass
        regrets.append(regret())
    assert regrets == sorted(set(regrets), reverse=True)
    assert regret() == regrets[-1]
    assert len(results()) == len(regrets)


def test_two_plugins_keep_their_own_helpers_of_one_name():
    flags = []
    for name, rate in (("a", 5), ("b", 20)):
        source = UNWIND.split("class Jitter")[0].replace('"unwind"', repr(name)).replace("self.rate", "helper.RATE")
        flags += plugin("import helper\n" + source, f"{name}/plugin.py")
        Path(name, "helper.py").write_text(f"RATE = {rate}")
    cli("run", *ON_SMALL, "-c", "a", "-c", "b", "-c", "unwind", *flags, *plugin(UNWIND), "-j", 1)
    assert rows()["a"]["regret"] > rows()["b"]["regret"] == rows()["unwind"]["regret"]


def test_classes_from_a_notebook_run_in_workers_and_are_never_cached():
    cell = f"""
import numpy as np, optgap
{UNWIND}
for rate in (5, 30):
    Unwind.load = Unwind.fit
    Unwind.rate = rate
    found = optgap.run(scenarios=["{SMALL}"], controllers=[Unwind, Jitter(rate=3)], seeds=2, paths=20, jobs=2)
    print(found.policy("{SMALL}", "unwind")(np.ones((1, 7)))[0], *found.rows.status)
assert "<td>jitter:rate=3</td>" in found._repr_html_()
"""
    assert command(sys.executable, "-c", cell).stdout.split() == ["-5.0", "ok", "ok", "-30.0", "ok", "ok"]
    assert len(results()) == 6


def test_a_trained_policy_is_restored_from_the_folder():
    cli("run", *ON_SMALL, "-c", "supervised-lstm:validations=2", "--seeds", 1, "--budget", "4e4")
    loaded, row = optgap.load("optgap-results"), rows()["supervised-lstm:validations=2"]
    policy = loaded.policy(SMALL, row["controller"], 0)
    curve = loaded.curves.query("curve == 'validation'")
    assert optgap.make_task(SMALL, access="nominal").validate(policy) == pytest.approx(curve.value.max())
    assert 40_000 <= row["transitions"] == curve.transitions.max() < 41_000
    assert row["this_seed_only"]
    assert 0 < row["training_rmse"] < 15
    assert policy(np.zeros((3, 7))).shape == (3, 1)


def test_a_suite_file_sweeps_on_paths_and_a_board_of_its_own():
    plugin(UNWIND, "étude 1/mine.py")
    suite = f"""
Plugins = "mine.py"
paths = "2e1"
budget = 4e6
scenarios = [{{ name = "{SMALL}", label = "marché" }}]
[[controllers]]
name = "UNWIND"
grid = {{ rate = [5, 20.0] }}
[[blocks]]
paths = 1_0
scenarios = ["execution-signal:steps=20"]
controllers = [{{ name = "unwind", label = "lent", options = {{ rate = 1 }} }}]
"""
    Path("étude 1/suite.toml").write_bytes(suite.replace("\n", " \r\n").encode("utf-8-sig"))
    cli("run", "étude 1/suite.toml", "--out", "résultats 2")
    cli("run", "étude 1/suite.toml", "--out", "résultats 2", "--split", "Tune")
    test, tune = rows("résultats 2"), rows("résultats 2", "leaderboard-tune.json")
    assert {name: row["paths"] for name, row in test.items()} == {
        ("marché", "unwind"): 20,
        ("marché", "unwind:rate=5"): 20,
        ("execution-signal:steps=20", "lent"): 10,
    }
    assert all(tune[name]["regret"] != row["regret"] for name, row in test.items())
    assert list(optgap.load("résultats 2", split="tune").rows.regret) == [row["regret"] for row in tune.values()]


def test_one_path_gives_strict_json_without_intervals():
    cli("run", "-s", SMALL, "-s", "broker-cost-nonlinear:steps=50", "--paths", 1)
    row = rows()[SMALL, "idle"]
    assert row["regret"] > 0
    assert row["regret_high"] is row["realised_low"] is None
    assert rows()["broker-cost-nonlinear:steps=50", "idle"]["regret"] is None
    assert json.loads(Path("optgap-results/leaderboard.json").read_text())["format"] == 1
    cli("report", "optgap-results")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run quik", "nearest is 'quick'"),
        ("run -c analytc", "nearest is 'analytic'"),
        ("run -s brokr-*", "matches nothing"),
        ("run -s portfolio:asets=2", "nearest is 'assets'"),
        ("run -s portfolio:assets=two", "should be a number"),
        ("run -c idle -c idle", "duplicate controller"),
        ("run --seeds -1", "seeds can't be '-1'"),
        ("run --budget 4,000", "should be a number"),
        ("run --split train", "'test' or 'tune'"),
        ("run --shard 0/2", "I from 1"),
        ("run -j 0", "jobs"),
        ("run --pathz 3", "--paths"),
        ("run --plugin absent.py", "does not exist"),
        ("run absent.toml", "does not exist"),
        ("run -s portfolio -s broker-full-xi0:steps=10", "at least 15 steps"),
        ("run -c ppo-ffnn:envs=1e3,rollout_steps=1e4", "envs × rollout_steps"),
        ("report .", "holds no optgap results"),
        ("list ppo", "nearest"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(arguments, message):
    assert message in refusal(*arguments.split())
    assert not Path("optgap-results").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.py", "def broken(:", "SyntaxError"),
        ("p.py", "\nimport absent_module", "absent_module' (p.py, line 2)"),
        ("p.py", "raise SystemExit(3)", "SystemExit"),
        ("p.py", "", "registers nothing"),
        ("p.py", "import optgap\n@optgap.hookimpl\ndef optgap_register_controller(): ...", "nearest is 'optgap_regis"),
        ("p.py", "import optgap\nclass A(optgap.Controller): name = 'idle'\n"
                 "@optgap.hookimpl\ndef optgap_register_controllers(): return [A]", "duplicate controller name 'idle'"),
        ("s.toml", "sedes = 3", "unknown key 'sedes' in the file; the nearest is 'seeds'"),
        ("s.toml", "controllers = [{ name = 'idle', lable = 'x' }]", "'lable'"),
        ("s.toml", "seeds = true", "seeds can't be"),
        ("s.toml", "scenarios = [3]\ncontrollers = 'idle'", "3 is not"),
        ("s.toml", "controllers = ['idle']", "no scenario"),
        ("s.toml", "label = “curly”", "line 1, column 9); replace each left double quotation mark"),
        ("s.toml", "seeds\u00a0= 3", "no-break space"),
        ("s.toml", "seeds = 3".encode("utf-16"), "save it as UTF-8"),
    ],
)  # fmt: skip
def test_a_bad_file_is_named_with_its_cause(name, content, message):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert message in refusal("run", *["--plugin"] * name.endswith(".py"), name)


@pytest.mark.parametrize(
    "arguments",
    [
        "-s broker-full-xi0:steps=1e9",
        "-s portfolio:assets=1e5",
        "-s portfolio:assets=50,steps=1e5",
        "-s market-making:max_inventory=500,steps=1e5",
        "--paths 1e10",
        "--seeds 1e9",
        "--seeds 1000 --paths 1e6",
        "grid.toml",
    ],
)
def test_input_past_a_limit_is_refused_within_two_gigabytes(arguments):
    axes = ", ".join(f"{name} = {list(range(1, 101))}" for name in ("envs", "epochs", "hidden", "degree", "clip"))
    Path("grid.toml").write_text(f"scenarios = 'portfolio'\ncontrollers = {{ name = 'ppo-ffnn', grid = {{ {axes} }} }}")
    limited = ["sh", "-c", 'ulimit -v 2000000; exec "$@"', "-", sys.executable, "-m", "optgap", "run"]
    (line,) = command(*limited, *arguments.split(), status=2).stderr.splitlines()
    assert any(words in line for words in ("less than or equal", "limit", "from 1 to"))


def test_a_class_from_a_module_is_scored_as_it_is_now():
    Path("helper.py").write_text("SCALE = 1")
    plugin("import helper\n" + UNWIND.replace("-self.rate", "-helper.SCALE * self.rate"))
    session = f"""
import helper, mine, optgap
def regret(controller=mine.Unwind, **more):
    return optgap.run(scenarios="{SMALL}", controllers=controller, paths=20, **more).rows.regret[0]
at_20, at_5, at_10 = regret(), regret(mine.Unwind(rate=5)), regret(mine.Unwind(rate=10))
assert regret() == at_20 != at_5
mine.Unwind.rate = 5.0
assert regret() == at_5
helper.SCALE = 2
assert regret() == at_10
mine.Unwind.fit = lambda self, task: lambda obs: -4 * self.rate * obs["inventory"]
assert regret() == at_20
"""
    assert command(sys.executable, "-c", session).stderr.count("0 of 1 jobs") == 1


def test_a_checkpoint_counts_however_it_is_named_and_whenever_it_changes():
    source = """
from dataclasses import dataclass, field
from pathlib import Path

@dataclass
class Saved(optgap.Controller):
    name = "saved"
    seeded = False
    checkpoint: Path = "rate.txt"
    overwrites: bool = False
    sizes: list[int] = field(default_factory=lambda: [64])

    def fit(self, task):
        if self.overwrites:
            Path(self.checkpoint).write_text("40")
        return self.load(task)

    def load(self, task):
        rate = float(Path(self.checkpoint).read_text())
        return lambda obs: -rate * obs["inventory"]
"""
    run, regrets = ["run", *ON_SMALL, *plugin(source), "-c"], []
    Path("random.py").write_text("raise SystemExit('this must not be taken for the standard module')")
    installed = Path(sys.executable).with_name("optgap")
    for rate in ("5", "20"):
        Path("rate.txt").write_text(rate)
        command(installed, *run, "saved")
        regrets.append(rows()["saved"]["regret"])
    assert regrets[0] > regrets[1]
    with pytest.raises(optgap.InputError, match="plugins="):
        optgap.load().policy(SMALL, "saved")
    plugin(source + "# edited")
    with pytest.warns(UserWarning, match="source of saved has changed"):
        assert optgap.load(plugins=["mine.py"]).policy(SMALL, "saved")(np.ones((1, 7))) == -20
    assert "changed during the run" in command(installed, *run, "saved:overwrites=true", status=1).stdout
    with pytest.raises(optgap.InputError, match="has changed since it was scored"):
        optgap.load(plugins=["mine.py"]).policy(SMALL, "saved")
