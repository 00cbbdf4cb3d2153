import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import optgap
from support import ON_SMALL, SMALL, UNWIND, cli, plugin, rows, run


def test_a_trained_policy_is_restored_from_the_folder():
    cli("run", *ON_SMALL, "-c", "supervised-lstm:validations=2", "--seeds", 1, "--budget", "4e4")
    loaded, row = optgap.load("optgap-results"), rows()["supervised-lstm:validations=2"]
    policy = loaded.policy(SMALL, row["controller"], 0)
    curve = loaded.curves.query("curve == 'validation'")
    assert optgap.make_task(SMALL, access="nominal", budget=4e4).validate(policy) == pytest.approx(curve.value.max())
    assert 40_000 <= row["transitions"] == curve.transitions.max() < 41_000
    assert row["this_seed_only"]
    assert 0 < row["training_rmse"] < 15
    assert policy(np.zeros((3, 7))).shape == (3, 1)


SELLING = "execution-signal:steps=20"


def unwind(obs):
    return -20.0 * obs["inventory"]


def test_evaluate_gives_the_figures_of_a_run_and_writes_only_if_asked():
    found = optgap.evaluate(unwind, SMALL, paths=40)
    assert not list(Path().iterdir())
    plugin(UNWIND)
    expected = run([SMALL], ["unwind"], plugins="mine.py").iloc[0]
    columns = ["regret", "regret_low", "regret_high", "realised_cvar", "action_rmse"]
    assert dict(found.rows.iloc[0][columns]) == dict(expected[columns])
    seeds = optgap.evaluate(
        [unwind, lambda obs: -19.0 * obs["inventory"]], SMALL, paths=40, name="two", out="optgap-results"
    )
    assert seeds.per_seed.regret[0] == pytest.approx(expected.regret)
    assert optgap.load().rows.set_index("controller").pretrained.to_dict() == {"unwind": False, "two": True}


@pytest.mark.parametrize("policies", [["analytic", "idle"], ["idle", unwind]])
def test_evaluate_pools_no_two_controllers_as_seeds(policies):
    with pytest.raises(optgap.InputError, match="seeds of one"):
        optgap.evaluate(policies, SMALL, paths=9)


def test_a_bare_game_is_told_what_it_needs():
    game = optgap.LinearQuadraticGame(states=["x"], steps=3, dynamics=[[1, 1]], reward=-np.eye(2))
    with pytest.raises(optgap.InputError, match="from the build"):
        optgap.evaluate("idle", game)


def test_the_risk_columns_are_those_of_the_realised_payoffs():
    found = optgap.evaluate(unwind, "execution-signal:steps=50,max_speed=inf", paths=200)
    realised = found.per_path.realised_payoff
    assert found.rows.realised_sd[0] == pytest.approx(realised.std())
    assert found.rows.realised_cvar[0] == pytest.approx(realised.nsmallest(10).mean())


def test_baselines_and_oracles_have_policies_and_files_can_be_found():
    plugin(UNWIND)
    found = optgap.run(
        scenarios=SELLING, controllers=["optimal", "heuristic", "jitter"], plugins="mine.py", seeds=2, paths=9
    )
    steps = optgap.trajectories(found.policy(SELLING, "heuristic", np.int64(0)), SELLING, paths=2)
    assert found.policy(SELLING, "optimal")(steps)[:, 0] == pytest.approx(steps.optimal_action.to_numpy())
    assert (found.files(SELLING, "jitter", 1) / "seed.txt").read_text() == "1"


def test_a_board_without_weights_says_so():
    found = optgap.run(scenarios=SELLING, controllers="sysid-lqr", seeds=1, budget=2000, paths=9)
    with pytest.raises(optgap.InputError, match="without its weights"):
        optgap.merge(found, out="published", figures_only=True).policy(SELLING, "sysid-lqr")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: optgap.evaluate("ppo-ffnn", SMALL), "needs training"),
        (lambda: optgap.evaluate(SMALL, unwind), "takes a scenario there"),
        (lambda: optgap.evaluate(3, SMALL), "must be a function"),
        (lambda: optgap.evaluate([], SMALL), "from 1 to"),
        (lambda: optgap.evaluate(unwind, SMALL, paths=0), "paths"),
        (lambda: optgap.trajectories("idle", SMALL, paths=10**6), "use fewer paths"),
        (lambda: optgap.report(optgap.evaluate("idle", SELLING, paths=2)), "out="),
        (lambda: optgap.merge(), "nothing to merge"),
    ],
)
def test_bad_input_gets_one_line(call, message):
    with pytest.raises(optgap.InputError, match=message):
        call()


def test_every_public_function_and_class_documents_each_argument():
    public = [getattr(optgap, name) for name in optgap.__all__]
    classes = [each for each in public if inspect.isclass(each) and each.__module__.startswith("optgap")]
    functions = [(each, each.__doc__) for each in public if inspect.isfunction(each)]
    for cls in classes:
        members = {name: each for name, each in vars(cls).items() if inspect.isfunction(each)}
        functions += [
            (each, f"{inspect.getdoc(each)} {[base.__doc__ for base in cls.__mro__]}")
            for name, each in members.items()
            if name == "__init__" or name[0] != "_"
        ]
    assert len(functions) > 50
    undocumented = [
        f"{function.__qualname__}: {argument}"
        for function, text in functions
        for argument in inspect.signature(function).parameters.keys() - {"self"}
        if not re.search(rf"`{argument}`|\b{argument}(, \w+)*: ", text or "")
    ]
    assert undocumented == []


def test_an_evaluated_policy_spoils_no_row_of_the_same_name():
    def heuristic(obs):
        return 0 * obs["time"]

    run([SELLING], ["heuristic", "idle"])
    with pytest.raises(optgap.InputError, match="give another name="):
        optgap.evaluate(heuristic, SELLING, paths=40, out="optgap-results")
    optgap.evaluate(heuristic, SMALL, paths=40, out="optgap-results")
    optgap.evaluate(unwind, SMALL, paths=40, out="optgap-results")
    board = optgap.load().rows
    assert not board.older_version.any()
    assert board.query("scenario == @SMALL").beats_heuristic.isna().all()


def test_a_report_of_a_published_board_is_written_here_and_shadows_nothing():
    published = optgap.load("paper")
    assert (
        optgap.report(published, scenarios="broker-cost-up", controllers="frozen")
        == Path("paper/report.html").absolute()
    )
    assert len(optgap.load("paper").rows) == len(published.rows)
