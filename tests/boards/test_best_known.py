import pytest

import optgap


def test_a_binding_limit_brackets_the_optimum_and_a_free_game_needs_no_bracket():
    def board(spec):
        return optgap.merge([optgap.evaluate(rule, spec, paths=100) for rule in ("optimal", "idle")])

    limited = board("broker-cost-half:steps=50")
    best = limited.rows.iloc[0]
    assert (best.optimum_is_bound, best.best_known_by) == (True, "optimal")
    assert best.best_known == pytest.approx(best.payoff)
    assert "optimum at most" in str(limited)
    assert board("broker-cost-half:steps=50,max_speed=inf").rows.best_known.isna().all()
