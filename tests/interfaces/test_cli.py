import os
import sys
from pathlib import Path

import pytest

from support import ON_SMALL, PYTEST, cli, command, refusal


def test_an_ordinary_pytest_run_and_the_quick_commands_load_nothing_heavy():
    Path("test_mine.py").write_text(
        "import sys\ndef test_light():\n"
        "    assert sorted(m for m in sys.modules if m.startswith('optgap')) == ['optgap', 'optgap.interfaces', 'optgap.interfaces.pytest_plugin']\n"
    )
    command(*PYTEST)
    assert not Path("optgap-results").exists()
    cli("run", *ON_SMALL, "-c", "idle")
    for arguments in (["list"], ["--help"], ["run", *ON_SMALL, "-c", "idle"]):
        imported = cli(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
        assert "typer" in imported
        assert not {"torch", "tianshou", "numba", "pandas", "gymnasium"} & set(imported)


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


def test_list_shows_each_options_meaning_on_its_line():
    lines = cli("list", "broker-full-xi100").stdout.splitlines()
    assert any("max_speed" in line and "100" in line and "per unit of time" in line for line in lines)
