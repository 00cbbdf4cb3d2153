"""What is shared says nothing of whose machine it ran on."""

import os
from pathlib import Path

import optgap
from optgap.privacy import anonymous_path, personal_path
from support import ON_SMALL, ROOT, cli, plugin

SOURCE = """
import os
from pathlib import Path

class Reads(optgap.Controller):
    name = "reads"
    seeded = False
    cache: str = str(Path.home() / "cache")

    def fit(self, task):
        import sys
        sys.path.append(str(Path.home() / "library"))
        import far_helper
        print(dict(os.environ))
        task.remark(f"weights in {Path.home()} for {os.environ['LOGNAME']}")
        return task.idle

class Lacks(Reads):
    name = "lacks"
    def fit(self, task): (Path.home() / "absent.txt").read_text()

class Unset(Reads):
    name = "unset"
    def fit(self, task): os.environ["_".join(["ACME", "MERGER"])]
"""


def test_no_file_holds_a_variables_name_a_home_path_or_the_users_name(tmp_path):
    home = tmp_path / "jdoe4711"
    flags = plugin(SOURCE, home / "project/mine.py")
    (home / "library").mkdir()
    (home / "library/far_helper.py").touch()
    environment = os.environ | {"HOME": str(home), "LOGNAME": "jdoe4711", "ACME_TOKEN": "unused"}
    words = ["run", *ON_SMALL, *flags, "-c", "reads", "-c", "lacks", "-c", "unset", "--out", "shared"]
    assert "ACME_MERGER" in cli(*words, env=environment, status=1).stderr  # she herself is told
    assert "2 of 3 jobs" in cli(*words, "--resume", env=environment, status=1).stderr
    cli("report", "shared", env=environment)
    files = [file for file in Path("shared").rglob("*") if file.is_file()]
    assert {".log", ".result", ".run", ".html", ".json"} <= {file.suffix for file in files}
    assert [file.name for file in files if any(word in file.read_bytes() for word in (b"jdoe4711", b"ACME_"))] == []
    assert "~/absent.txt" in optgap.load("shared").rows.set_index("controller").reason["lacks"]


def test_a_path_comes_back_from_its_anonymous_form(monkeypatch):
    monkeypatch.setenv("HOME", "/home/jdoe")
    monkeypatch.setenv("LOGNAME", "jdoe")
    for path in ("/home/jdoe/a.py", "/scratch/jdoe/a.py", "/home/jdoes/a.py", "a.py"):
        assert personal_path(anonymous_path(path)) == Path(path)
    assert anonymous_path("/scratch/jdoe/a.py") == "/scratch/<user>/a.py"


def test_a_merge_of_an_old_folder_drops_the_names_that_it_held():
    old = ROOT / "tests/fixtures/format-2"
    optgap.merge(old, out="new", figures_only=True)
    assert [b"variables" in next(folder.glob("jobs/*.result")).read_bytes() for folder in (old, Path("new"))] == [
        True,
        False,
    ]
