"""One game, one table; and a folder's files show all its current rows."""

import json
from pathlib import Path

import numpy as np
import pytest

import optgap
from support import ON_SMALL, SMALL, UNWIND, as_scenario, cli, plugin, refusal, rows, run

PLANT = {"states": ["x", "drift"], "steps": 9, "dynamics": [[1, 1, 1], [0, 0.9, 0]], "noise": np.eye(2)}


class Plant(optgap.LinearQuadraticGame):
    def __init__(self, **changes):
        super().__init__(**PLANT | {"reward": -np.diag([1, 0, 1]), "max_action": 50} | changes)


class Shop(optgap.Game):
    steps, fields, noises, action_low, action_high = 9, ("stock",), 1, 0.0, 30.0

    def __init__(self, room=np.inf, crash=np.inf, shown=1.0):
        self.room, self.crash, self.shown = room, crash, shown

    def start(self, noise):
        return np.zeros((len(noise), 1))

    def observe(self, step, state):
        return self.shown * state

    def step(self, step, state, action, noise):
        stock = np.minimum(state + action, self.room)
        return stock, (noise - stock - (noise > self.crash))[:, 0]


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        (Plant(), Plant(observed=["x"]), "the fields are time, x, drift in one and time, x in the other"),
        (Plant(), Plant(max_action=2), "-50 to 50 in one and -2 to 2"),
        (Plant(), Plant(noise=3 * np.eye(2)), "other payoffs for the same actions"),
        (Shop(), Shop(room=200), "at the bounds"),
        (Shop(), Shop(crash=4.5), "rare noise"),
        (Shop(), Shop(shown=-1), "other observations"),
    ],
)
def test_rows_of_another_game_are_left_out_and_neither_gated_nor_merged(before, after, words):
    def board(game, name, out=None):
        return optgap.evaluate("idle", as_scenario(game), paths=9, name=name, out=out)

    old, new = board(before, "old", "folder"), board(after, "new", "folder")
    assert list(rows("folder")) == list(optgap.load("folder").rows.controller) == ["new"]
    (left_out,) = json.loads(Path("folder/leaderboard.json").read_text())["left_out"]
    assert (left_out["controller"], words in left_out["reason"]) == ("old", True)
    assert "Left out of own" in str(optgap.load("folder"))
    for attempt in (lambda: optgap.merge(old, new), lambda: optgap.compare(board(before, "new"), baseline=new)):
        with pytest.raises(optgap.InputError, match=words):
            attempt()
    assert len(optgap.merge(old, board(before, "twin")).rows) == 2


GAME = """
class Toy(optgap.Scenario):
    name = "toy"
    def build(self):
        return optgap.LinearQuadraticGame(states=["inventory"], steps=5, dynamics=[[1, 0.01]], start=1, reward=-np.eye(2))
"""


def test_in_one_folder_an_edit_of_her_game_makes_a_new_one_but_two_folders_go_by_its_answers():
    for edit, controller in (("", "idle"), ("# a remark", "optimal")):
        plugin(GAME + edit)
        for out in ("both", controller):
            run(["toy"], [controller], plugins="mine.py", out=out)
    assert list(rows("both")) == ["optimal"]
    assert "its source was edited" in Path("both/leaderboard.md").read_text()
    with pytest.warns(UserWarning, match="source of toy differs"):
        optgap.merge("idle", "optimal", out="merged")
    for edit, controllers in (("", ["frozen", "idle", "optimal"]), ("# another", ["frozen"])):
        plugin(GAME + edit)
        run(["toy"], ["frozen"], plugins="mine.py", out="merged")
        assert sorted(rows("merged")) == controllers


def test_a_row_from_before_its_controller_was_edited_has_no_rank_and_comes_last():
    for source, spec in ((UNWIND, "unwind:rate=19"), (UNWIND.replace("-self.rate", "-0.1 * self.rate"), "unwind")):
        plugin(source)
        run([SMALL], [spec], plugins="mine.py")
    found = [(name, row["rank"], row["older_version"]) for name, row in rows().items()]
    assert found == [("unwind", 1, False), ("unwind:rate=19", None, True)]


def test_the_published_boards_merge_with_no_row_marked_older():
    assert not optgap.merge("paper", "full").rows.older_version.any()


def test_the_files_cover_the_folder_whichever_call_wrote_them_and_the_terminal_what_was_asked():
    first = optgap.run(scenarios=SMALL, controllers="idle", paths=40, jobs=1)
    assert "idle" not in cli("run", *ON_SMALL, "-c", "frozen").stdout
    assert sorted(rows()) == ["frozen", "idle"]
    optgap.evaluate(lambda obs: -obs["inventory"], SMALL, paths=40, name="mine", out="optgap-results")
    assert sorted(rows()) == ["frozen", "idle", "mine"]
    optgap.report(first)
    assert sorted(rows()) == ["frozen", "idle", "mine"]


def test_against_takes_its_rivals_as_they_are_now_and_a_folder_before_a_published_board():
    for rate in (20, 5):
        optgap.evaluate(lambda obs, rate=rate: -rate * obs["inventory"], SMALL, paths=9, name="rival", out="paper")
        assert "./paper" in cli("run", "--against", "paper", "-c", "idle").stderr
        assert rows()["rival"]["regret"] == rows("paper")["rival"]["regret"]
    assert "one board" in refusal("run", "--against", "paper", "--against", "full", "-c", "idle")


def test_each_train_on_gives_a_row_and_another_flag_that_is_repeated_gets_a_warning():
    grids = [f"--train-on=regulator:steps={steps}" for steps in (5, 10)]
    said = cli("run", "-s", "regulator:steps=10", "-c", "frozen", *grids, "--paths", 5, "--paths", 9).stderr
    assert sorted(optgap.load().rows.train_on) == ["regulator:steps=10", "regulator:steps=5"]
    assert "--paths is given more than once" in said
