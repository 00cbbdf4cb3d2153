"""Each game as a plain vectorised NumPy loop, written from its equations with explicit cash and prices.

The tests check the product's figures against these, and the speed benchmark races them. They take solved
gains and tables from the product, and noise from `draws`, which yields (paths, noises) normals for each step.
"""

import numpy as np
from scipy.special import ndtr


def _figures(loss, realised, error, clipped, steps):
    return {"loss": loss, "realised": realised, "action_error": error / steps, "clipped": clipped}


def broker(o, game, policy, draws):
    """Under full information. `policy` maps (step, inventory) to a speed."""
    quadratic = getattr(game, "quadratic", game)
    gains = quadratic.trader_gain, quadratic.solution.gain[:, 0, :5], quadratic.analytic_gain[:, 0, :5]
    gains, curvature = np.stack(gains, axis=1), quadratic.solution.curvature[:, 0, 0]
    dt, cost, first, unsolved = o.dt, o.execution_cost * o.cost_shift, next(draws), game is not quadratic
    x, (cash, loss, error), clipped = np.zeros((5, len(first))), np.zeros((3, len(first))), np.zeros(len(first), bool)
    price, impact = cash + 100, o.impact * np.exp(o.impact_dispersion * first[:, 0] - o.impact_dispersion**2 / 2)
    for k, noise in enumerate(draws):
        held, trader_held, own_impact, signal, flow = x
        wanted = policy(k, held)
        speed = np.clip(wanted, -o.max_speed, o.max_speed)
        clipped |= speed != wanted
        informed, best, analytic = gains[k] @ x
        loss += curvature[k] * (speed - best) ** 2
        error += (speed - np.clip(analytic, -o.max_speed, o.max_speed)) ** 2
        paid = cost * speed**2
        if o.cost_exponent != 2:
            paid = cost * o.reference_speed**2 * (abs(speed) / o.reference_speed) ** o.cost_exponent
        net = speed - informed - flow
        fees = o.informed_fee * informed**2 + o.uninformed_fee * flow**2
        cash += (fees - net * price - paid - o.running_penalty * held**2) * dt
        push = impact * speed - o.resilience * own_impact
        price = price + (signal + push) * dt + o.price_vol * dt**0.5 * noise[:, 2]
        held += net * dt
        if unsolved:
            loss += (paid - cost * speed**2 - held * (impact - o.impact) * speed) * dt
        trader_held += informed * dt
        own_impact += push * dt
        signal += o.signal_vol * dt**0.5 * noise[:, 0] - o.signal_decay * dt * signal
        flow += o.flow_vol * dt**0.5 * noise[:, 1] - o.flow_decay * dt * flow
    realised = cash + x[0] * price - o.terminal_penalty * x[0] ** 2
    return _figures(loss - unsolved * quadratic.optimum, realised, error, clipped, o.steps)


def execution(o, game, policy, draws):
    gains = np.stack([game.solution.gain[:, 0, :3], game.analytic_gain[:, 0, :3]], axis=1)
    dt, paths, curvature = o.dt, len(next(draws)), game.solution.curvature[:, 0, 0]
    x, (cash, loss, error), clipped = np.zeros((3, paths)), np.zeros((3, paths)), np.zeros(paths, bool)
    x[0], price = o.initial_inventory, cash + 100
    for k, noise in enumerate(draws):
        held, own_impact, signal = x
        wanted = policy(k, held)
        speed = np.clip(wanted, -o.max_speed, o.max_speed)
        clipped |= speed != wanted
        best, analytic = gains[k] @ x
        loss += curvature[k] * (speed - best) ** 2
        error += (speed - np.clip(analytic, -o.max_speed, o.max_speed)) ** 2
        cash -= (speed * (price + o.execution_cost * o.cost_shift * speed) + o.running_penalty * held**2) * dt
        push = o.impact * speed - o.resilience * own_impact
        price = price + (signal + push) * dt + o.price_vol * dt**0.5 * noise[:, 1]
        held += speed * dt
        own_impact += push * dt
        signal += o.signal_vol * dt**0.5 * noise[:, 0] - o.signal_decay * dt * signal
    realised = cash + x[0] * price - o.terminal_penalty * x[0] ** 2 - 100 * o.initial_inventory
    return _figures(loss, realised, error, clipped, o.steps)


def portfolio(o, game, policy, draws):
    n, paths = o.assets, len(next(draws))
    covariance = o.correlation + (1 - o.correlation) * np.eye(n)
    root, x = np.linalg.cholesky(covariance), np.zeros((3 * n, paths))
    (realised, loss, error), clipped = np.zeros((3, paths)), np.zeros(paths, bool)
    for k, noise in enumerate(draws):
        (held, fast, slow), (fast_noise, slow_noise, surprise) = x.reshape(3, n, -1), noise.T.reshape(3, n, -1)
        wanted = policy(k, held.T).T
        trade = np.clip(wanted, -o.max_trade, o.max_trade)
        clipped |= (trade != wanted).any(axis=0)
        miss = trade - game.solution.gain[k] @ x
        loss += (miss * (game.solution.curvature[k] @ miss)).sum(axis=0)
        error += ((trade - np.clip(game.analytic_gain[k] @ x, -o.max_trade, o.max_trade)) ** 2).sum(axis=0)
        held += trade
        earned = held * (fast + slow + root @ surprise - o.risk_aversion / 2 * covariance @ held)
        realised += (earned - trade * (o.trading_cost / 2 * covariance @ trade)).sum(axis=0)
        fast += o.fast_vol * fast_noise - o.fast_decay * fast
        slow += o.slow_vol * slow_noise - o.slow_decay * slow
    return _figures(loss, realised, error / n, clipped, o.steps)


def market_making(o, game, policy, draws, uniform=ndtr):
    """`uniform` makes the draw that decides the orders, from the step's first normal."""
    dt, paths, most = o.horizon / o.steps, len(next(draws)), o.max_inventory
    held, (cash, loss, error), clipped = np.zeros(paths, int), np.zeros((3, paths)), np.zeros(paths, bool)
    price = cash + 100
    for k, noise in enumerate(draws):
        wanted = policy(k, held).T
        bid, ask = depths = np.clip(wanted, 0, o.max_depth)
        clipped |= (depths != wanted).any(axis=0)
        buy_chance = o.arrival_rate * dt * np.exp(-o.fill_decay * bid) * (held < most)
        sell_chance = o.arrival_rate * dt * np.exp(-o.fill_decay * ask) * (held > -most)
        level, ahead, penalty = held + most, game.solution.values_after[k], o.running_penalty * dt * held**2
        shortfall, up, down = game.solution.values[k] - ahead, np.diff(ahead, append=0), -np.diff(ahead, prepend=0)
        loss += shortfall[level] + penalty - buy_chance * (bid + up[level]) - sell_chance * (ask + down[level])
        error += ((depths - game.solution.analytic_depths[k].take(level, axis=1)) ** 2).sum(axis=0)
        draw = uniform(noise[:, 0])
        bought, sold = draw < buy_chance, draw > 1 - sell_chance
        cash += sold * (price + ask) - bought * (price - bid) - penalty
        held = held + bought - sold
        price = price + o.price_vol * dt**0.5 * noise[:, -1]
    return _figures(loss, cash + held * price - o.terminal_penalty * held**2, error / 2, clipped, o.steps)


def regulator(o, game, policy, draws):
    paths = len(next(draws))
    drift = 1.01 * np.eye(3) + 0.01 * (np.eye(3, k=1) + np.eye(3, k=-1))
    x, (realised, loss, error) = np.zeros((3, paths)), np.zeros((3, paths))
    for k, noise in enumerate(draws):
        action = policy(k, x.T).T
        miss = action - game.solution.gain[k] @ x
        loss += (miss * (game.solution.curvature[k] @ miss)).sum(axis=0)
        error += ((action - game.analytic_gain[k] @ x) ** 2).sum(axis=0)
        realised -= (0.001 * x**2 + action**2).sum(axis=0)
        x = drift @ x + action + noise.T
    return _figures(loss, realised, error / 3, np.zeros(paths, bool), o.steps)


def signal(o, game, policy, draws):
    """Its loss rests on the solver's tables, so it has none to compare."""
    held, forecast, realised, error = np.zeros((4, len(next(draws))))
    for k, noise in enumerate(draws):
        trade = policy(k, held)
        threshold = np.cbrt(1.5 * o.cost)
        if o.risk:
            analytic = np.clip(held, (forecast - threshold) / (2 * o.risk), (forecast + threshold) / (2 * o.risk))
        else:
            analytic = np.select([forecast > threshold, forecast < -threshold], [o.max_position, -o.max_position], held)
        error += (held + trade - analytic) ** 2
        held = held + trade
        realised += held * forecast - o.risk * held**2 - o.cost * abs(trade)
        forecast = o.persistence * forecast + noise[:, 0]
    return {"realised": realised, "action_error": error / o.steps}


def case(name):
    """A scenario's plain loop, and one linear policy as that loop takes it and as optgap does."""
    if name.startswith("regulator"):
        return regulator, _trade, lambda obs: _trade(obs.step, np.asarray(obs)[:, 1:])
    if name.startswith("signal"):
        return signal, _trade, lambda obs: _trade(obs.step, obs["position"])
    if name.startswith("portfolio"):
        return portfolio, _trade, lambda obs: _trade(obs.step, np.asarray(obs)[:, 1 : 1 + len(obs.fields) // 3])
    loop, rule = {"broker": (broker, _unwind), "execution": (execution, _unwind)}.get(
        name.partition("-")[0], (market_making, _quote)
    )
    return loop, rule, lambda obs: rule(obs.step, obs["inventory"])


def _unwind(step, held):
    return -20.0 * held


def _trade(step, held):
    return 0.01 - 0.1 * held


def _quote(step, held):
    return np.array([0.6 + 0.02 * held, 0.6 - 0.02 * held]).T
