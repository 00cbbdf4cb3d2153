import re

from support import UNWIND, cli, plugin, rows

CONTROLLERS = """
class Sum:
    total = 0.0
    def __call__(self, obs):
        self.total = self.total + obs["inventory"].clip(-1, 1)
        return -self.total

class Resetting(Sum):
    def reset(self, paths): self.total = np.zeros(paths)

class Leaky(Sum):
    def reset(self, paths): self.total = np.resize(self.total, paths)

class Counting:
    clock = 0
    def __call__(self, obs):
        self.clock += 1
        return obs["time"] + self.clock

def overrun(task):
    env = task.vector_env(1000)
    env.reset()
    while True: env.step(np.zeros(1000))

def in_large_batches(task):
    gain = np.random.rand() if task.remaining >= 20_000 else 0
    return lambda obs: -gain * obs["inventory"]

def own_generator(seed):
    random = np.random.default_rng(seed)
    return lambda obs: random.standard_normal(len(obs))

def controller(name, fit, seeded=False):
    body = {"name": name, "seeded": seeded, "fit": lambda self, task: fit(task), "__module__": __name__}
    globals()[name] = type(name, (optgap.Controller,), body)

controller("remembers", lambda task: Resetting())
controller("explores", lambda task: own_generator(task.seed), True)
controller("trades", lambda task: lambda obs: 0 * np.asarray(obs)[:, 1:4] - obs["position_0"][:, None])
controller("batched", in_large_batches, True)
controller("misshapen", lambda task: lambda obs: 0.0)
controller("nan", lambda task: lambda obs: np.log(obs["inventory"]))
controller("mixes", lambda task: lambda obs: obs["inventory"] - obs["inventory"].mean())
controller("no-reset", lambda task: Sum())
controller("leaks", lambda task: Leaky())
controller("counts", lambda task: Counting())
controller("ignores-seed", lambda task: own_generator(0), True)
controller("unseeded", lambda task: own_generator(None), True)
controller("hides-seed", lambda task: own_generator(task.seed))
controller("overruns", overrun)
"""

SCENARIOS = """
class Walk(optgap.Game):
    steps, fields, noises, action_low, action_high, optimum = 5, ["x"], 1, -9.0, 9.0, 0.0
    def start(self, noise): return noise.copy()
    def observe(self, step, state): return state
    def step(self, step, state, action, noise): return state + noise, -((action - state)[:, 0] ** 2)
    def value(self, step, state): return np.zeros(len(state))
    def lookahead(self, step, state, action): return -((action - state)[:, 0] ** 2), np.zeros(len(state))
    def optimal(self, step, state): return state

def scenario(name, **changes):
    game = type(name, (Walk,), changes)
    globals()[name] = type(name, (optgap.Scenario,), {"name": name, "build": lambda self: game(), "__module__": __name__})

def changed(how):
    return lambda self, step, state, action, noise: how(step, state, *Walk.step(self, step, state, action, noise))

scenario("sound")
scenario("in-place", step=changed(lambda k, state, after, reward: (np.copyto(state, after) or state, reward)))
scenario("own-noise", step=changed(lambda k, state, after, reward: (after + np.random.rand(), reward)))
scenario("spends-draws", step=changed(lambda k, state, after, reward: (after + 0 * np.random.rand(), reward)))
scenario("wide-metric", metrics=lambda self, state, error: {"last": state})
scenario("branches", step=changed(lambda k, state, after, reward: (after if k else state + 0, reward)))
scenario("flat", step=changed(lambda k, state, after, reward: (after, reward[:, None])))
scenario("miscounts", step=changed(lambda k, state, after, reward: (after, reward, reward + 0.01)))
scenario("boasts", optimum=1.0)
scenario("settles", optimum=-0.05, optimal=lambda self, k, state: state + 0.1, value=lambda self, k, state: np.zeros(len(state)) - (5 - k) / 100,
         lookahead=lambda self, k, state, action: (-((action - state)[:, 0] ** 2), self.value(k + 1, state)))

scenario("own-start", start=lambda self, noise: np.random.default_rng().normal(size=noise.shape))
scenario("pays-more", step=lambda self, k, state, action, noise: (state + noise, (60 * (action > 8) - (action - state) ** 2)[:, 0]))

class Peak(optgap.Game):
    steps, fields, noises, action_low, action_high, peak = 5, ["x"], 1, -9.0, 9.0, 0.0
    start, observe = Walk.start, Walk.observe
    def step(self, step, state, action, noise):
        self.peak = max(self.peak, state.max())
        return state + noise, state[:, 0] - self.peak

class Remembers(optgap.Scenario):
    name = "remembers"
    def build(self): return Peak()
"""


def faults(source):
    """For each class that `optgap check` tried, what it said is wrong."""
    plugin(source)
    blocks = re.findall(r"^(\S+).*\n((?:  .*\n)+)", cli("check", "mine.py", status=1).stdout, re.MULTILINE)
    return {name: " ".join(re.findall("FAIL.*", findings)) for name, findings in blocks}


def assert_found(found, expected):
    assert found.keys() == expected.keys()
    for name, words in expected.items():
        assert words in found[name] if words else not found[name], (name, found[name])


def test_each_fault_of_a_controller_is_named_and_sound_ones_pass():
    assert_found(
        faults(UNWIND + CONTROLLERS),
        dict.fromkeys(["unwind", "jitter", "remembers", "explores", "trades", "batched"])
        | {
            "misshapen": "one row for each path",
            "nan": "not finite",
            "mixes": "across the batch",
            "no-reset": "reset(paths)",
            "leaks": "clear all memory",
            "counts": "clear all memory",
            "ignores-seed": "use task.seed",
            "unseeded": "two fits with one seed differ",
            "hides-seed": "set seeded = True",
            "overruns": "task.remaining",
        },
    )


def test_each_fault_of_a_scenario_is_named_and_a_sound_one_passes():
    assert_found(
        faults(SCENARIOS),
        {
            "sound": None,
            "in-place": "changes the arrays",
            "own-noise": "draw only from `noise`",
            "spends-draws": "draw only from `noise`",
            "wide-metric": "metric 'last'",
            "branches": "np.where",
            "flat": "reward has shape (7, 1)",
            "miscounts": "but the objective is",
            "boasts": "mend the optimum",
            "settles": "not the best value",
            "own-start": "start gave another state",
            "pays-more": "a random policy earns",
            "remembers": "keep nothing on self",
        },
    )


def test_a_wrong_optimum_is_flagged_on_the_board():
    printed = cli("run", "-s", "boasts", "-s", "sound", "-c", "optimal", *plugin(SCENARIOS)).stdout
    assert printed.count("the scenario's solver is wrong") == 1


def test_a_run_fails_a_game_that_has_noise_of_its_own():
    assert "use `noise`" in cli("run", "-s", "own-noise", "-c", "idle", *plugin(SCENARIOS), status=1).stdout


def test_an_installed_name_can_be_checked():
    assert "All checks passed" in cli("check", "market-making:steps=300").stdout


def test_a_negative_regret_is_flagged_on_the_board():
    source = (
        SCENARIOS
        + """
class Exact(optgap.Controller):
    name = "exact"
    seeded = False
    def fit(self, task): return lambda obs: obs["x"]
"""
    )
    printed = cli("run", "-s", "settles", "-s", "sound", "-c", "exact", "-c", "optimal", *plugin(source)).stdout
    assert printed.count("exact: its regret is negative") == 1
    assert [name for name, row in rows().items() if row["beats_optimum"]] == [("settles", "exact")]


def test_a_scenario_is_checked_with_the_options_that_it_is_given():
    source = """
class Needs(optgap.Scenario):
    name = "needs"
    cost: float
    def build(self): return optgap.LinearQuadraticGame(states=["x"], steps=3, dynamics=[[1, 1]], reward=-np.diag([1, self.cost]))
"""
    plugin(source)
    assert "All checks passed" in cli("check", "mine.py", "-s", "needs:cost=1").stdout
    assert "unbounded" in cli("check", "mine.py", "-s", "needs:cost=-1", status=1).stdout
