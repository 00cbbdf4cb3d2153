"""What the studies share: the paper's protocol, its intervals, and where tables and figures go."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

import optgap


class Study:
    def __init__(self, name: str, about: str | None) -> None:
        parser = argparse.ArgumentParser(description=about)
        parser.add_argument("--fast", action="store_true", help="a tiny protocol, to see that the script runs")
        parser.add_argument("--results", type=Path, help="the result folder, whose finished jobs are reused")
        parser.add_argument("--out", type=Path, default=Path("optgap-results/studies"), help="for tables and figures")
        options = parser.parse_args()
        self.name, self.fast, self.out, self._text = name, options.fast, options.out, ""
        self._results = options.results or Path("optgap-results", "fast" if self.fast else "paper")
        self.out.mkdir(parents=True, exist_ok=True)

    def scenario(self, spec: str) -> str:
        return spec + ("," if ":" in spec else ":") + "steps=50" if self.fast else spec

    def run(self, scenarios: list[str], controllers: list[str], paths: int = 250) -> optgap.Results:
        results = optgap.run(
            scenarios=[self.scenario(spec) for spec in scenarios],
            controllers=controllers,
            seeds=2 if self.fast else 5,
            budget=5_000 if self.fast else 4_000_000,
            paths=paths,
            out=self._results,
        )
        if (results.rows.status == "failed").any():
            raise SystemExit(str(results))
        return results

    def table(self, title: str, table: pd.DataFrame) -> None:
        text = f"## {title}\n\n{table.to_markdown(index=False, floatfmt='.4g')}\n\n"
        print(text, end="")
        self._text += text
        (self.out / f"{self.name}.md").write_text(self._text, encoding="utf-8")

    def save(self, figure: Figure) -> None:
        for extension in ("pdf", "png"):
            figure.savefig(self.out / f"{self.name}.{extension}", dpi=130)

    def plot_seeds(self, results: optgap.Results, column: str, label: str, scale: str = "log") -> None:
        """A panel for each scenario, with a dot for each seed of each controller."""
        scenarios = results.per_seed.groupby("scenario", sort=False)
        heights = [1 + seeds.controller.nunique() for _, seeds in scenarios]
        figure = Figure(figsize=(8, 0.8 + 0.27 * sum(heights)), layout="constrained")
        panels = figure.subplots(len(scenarios), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
        for axes, (scenario, seeds) in zip(panels, scenarios, strict=True):
            axes.plot(seeds[column], seeds.controller, "o", alpha=0.55, markersize=5)
            floor = results.rows.query("scenario == @scenario").floor.max()
            if column == "regret" and floor > 0:
                axes.axvline(floor, color="black", linestyle="--", linewidth=1)
            axes.set(xscale=scale, ylim=(seeds.controller.nunique() - 0.5, -0.5))
            axes.set_title(scenario, loc="left", fontsize=10, fontweight="bold")
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(axis="x", alpha=0.3)
        panels[-1].set_xlabel(label)
        self.save(figure)


def student(values: pd.Series | np.ndarray) -> str:
    """The paper's interval: Student's, at 95%, over the seeds alone."""
    if len(values) == 1:
        return f"{np.mean(values):.3g}"
    return f"{np.mean(values):.3g} ± {stats.t.ppf(0.975, len(values) - 1) * stats.sem(values):.2g}"


def over_seeds(results: optgap.Results, columns: list[str]) -> pd.DataFrame:
    return results.per_seed.groupby(["scenario", "controller"], sort=False)[columns].agg(student).reset_index()


def paired_change(results: optgap.Results, reference: str) -> pd.DataFrame:
    """Each controller less the reference, seed by seed, on the same paths."""
    changes = []
    for (scenario, controller), seeds in results.per_seed.groupby(["scenario", "controller"], sort=False):
        if controller != reference:
            base = results.per_seed.query("scenario == @scenario and controller == @reference")
            payoff, rmse = (seeds[name].to_numpy() - base[name].to_numpy() for name in ("payoff", "action_rmse"))
            better = f"{(payoff > 0).sum()} of {len(payoff)}"
            changes.append((scenario, controller, student(payoff), student(rmse), better))
    return pd.DataFrame(changes, columns=["scenario", "controller", "payoff", "action_rmse", "seeds better"])
