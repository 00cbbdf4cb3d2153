"""The certainty equivalent of a rule on each game with a risk aversion, by a dense recursion from its equations.

A rule maps (step, state) to actions. With a `wobble`, each action is moved up or down by that much, at random.
Without a rule, hedging and Merton's problem give the best payoff on their grid of actions.
"""

import itertools

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ndtr

NOISE = np.arange(-56, 57) / 8
CHANCES = np.exp(-(NOISE**2) / 2) / np.exp(-(NOISE**2) / 2).sum()


def wobbling(rule, wobble):
    def policy(obs):
        action = rule(obs.step, np.asarray(obs)[:, 1:])
        return action + wobble * np.random.choice([-1, 1], action.shape)

    return policy


def hedging(o, rule=None, wobble=0.0):
    """The log price moves on a lattice, so that only the holding is interpolated."""
    aversion, daily, holdings, reach = o.risk_aversion, o.volatility / 250**0.5, np.linspace(0, 1, 101), 400

    def prices(step, most):
        return 100 * np.exp(daily * np.arange(-most, most + 1) / 8 - step * daily**2 / 2)

    def call(step, price):
        if step == o.steps:
            return np.maximum(price - o.strike, 0)
        deviation = daily * (o.steps - step) ** 0.5
        d1 = np.log(price / o.strike) / deviation + deviation / 2
        return price * ndtr(d1) - o.strike * ndtr(d1 - deviation)

    logs = np.zeros((2 * reach + 1, len(holdings)))
    for step in reversed(range(o.steps)):
        price, later = prices(step, reach)[:, None], prices(step + 1, reach + 56)[:, None]
        ahead = np.exp(np.pad(logs, [(56, 56), (0, 0)], "edge") - aversion * (holdings * later - call(step + 1, later)))
        expected = sum(chance * ahead[node : node + len(price)] for node, chance in enumerate(CHANCES))
        held = np.log(expected) + aversion * (holdings * price - call(step, price))
        fee = aversion * o.cost * price
        if rule is None:
            logs = (held[:, None] + fee[:, None] * abs(holdings[:, None] - holdings)).min(axis=2)
            continue
        states = np.stack(np.broadcast_arrays(holdings, price), axis=2).reshape(-1, 2)
        actions = [(rule(step, states).reshape(held.shape) + move).clip(0, 1) for move in (-wobble, wobble)]
        each = [[*map(np.interp, a, itertools.repeat(holdings), held)] + fee * abs(a - holdings) for a in actions]
        logs = np.logaddexp(*each) - np.log(2)
    return -logs[reach, 0] / aversion


def merton(o, rule=None, wobble=0.0):
    aversion, weights = o.relative_risk_aversion - 1, np.linspace(0, 1, 2001)
    growth = np.exp((o.drift - o.volatility**2 / 2) / 12 + o.volatility / 12**0.5 * NOISE)
    wealth = 1 + weights[:, None] * (growth - 1)
    factors = np.ones_like(weights)
    for step in reversed(range(o.steps)):
        held = (wealth**-aversion * np.interp(weights[:, None] * growth / wealth, weights, factors)) @ CHANCES
        if rule is None:
            factors = (held * (1 - o.cost * abs(weights[:, None] - weights)) ** -aversion).min(axis=1)
            continue
        actions = (rule(step, weights[:, None])[:, 0] + np.array([[-wobble], [wobble]])).clip(0, 1)
        factors = (CubicSpline(weights, held)(actions) * (1 - o.cost * abs(actions - weights)) ** -aversion).mean(0)
    return -np.log(factors[0]) / aversion


def quoting(o, rule, wobble=0.0):
    aversion, held = o.risk_aversion, np.arange(-o.max_inventory, o.max_inventory + 1.0)
    factors = np.ones_like(held)
    for step in reversed(range(o.steps)):
        stay = factors * np.exp((aversion * o.volatility * held) ** 2 / o.steps / 2)
        depths = (rule(step, held[:, None]).T + np.array([-wobble, wobble])[:, None, None]).clip(-6, 6)
        fills = np.minimum(1, o.intensity / o.steps * np.exp(-o.decay * depths)) * [held < held[-1], held > held[0]]
        (buy, sell), (no_buy, no_sell) = (fills * np.exp(-aversion * depths)).mean(0), 1 - fills.mean(0)
        factors = (buy * sell + no_buy * no_sell) * stay + buy * no_sell * np.roll(stay, -1)
        factors += sell * no_buy * np.roll(stay, 1)
    return -np.log(factors[o.max_inventory]) / aversion


RECURSIONS = {"option-hedging": (hedging, 0.1), "merton": (merton, 0.05), "avellaneda-stoikov": (quoting, 0.3)}
"""Each game's recursion, and the wobble of its noisy rule."""


def rules_of(game, wobble):
    """By name: a rule, and its wobble."""

    def idle(step, state):
        return np.zeros((len(state), len(game.bounds[0])))

    rules = {"analytic": game.analytic, "heuristic": game.heuristic, "idle": idle}
    return {name: (rule, 0.0) for name, rule in rules.items()} | {"noisy": (game.analytic, wobble)}
