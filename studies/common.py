"""What the studies share: the paper's protocol, its intervals, and where tables and figures go."""

import argparse
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

import optgap
from optgap.planning.suite import find_suite

_PAPER_BLOCKS = tomllib.loads(find_suite("paper").read_text("utf-8"))["blocks"]
_PAPER_ROWS = {
    each["label"]: each for block in _PAPER_BLOCKS for each in block["controllers"] if isinstance(each, dict)
}


class Study:
    """`suite` names the published run whose finished jobs are reused."""

    def __init__(self, name: str, about: str | None, suite: str = "paper") -> None:
        parser = argparse.ArgumentParser(description=about)
        parser.add_argument("--fast", action="store_true", help="a tiny protocol, to see that the script runs")
        parser.add_argument("--results", type=Path, help="the result folder, whose finished jobs are reused")
        parser.add_argument("--out", type=Path, default=Path("optgap-results/studies"), help="for tables and figures")
        options = parser.parse_args()
        self.name = name
        self.fast = options.fast
        self.out = options.out
        self._text = ""
        self._labelled = _PAPER_ROWS if suite == "paper" else {}
        self._results = options.results or Path("optgap-results", "fast" if self.fast else suite)
        self.out.mkdir(parents=True, exist_ok=True)

    def scenario(self, spec: str) -> str:
        if not self.fast or "steps=" in spec:
            return spec
        return f"{spec}{',' if ':' in spec else ':'}steps={300 if spec.startswith('market') else 50}"

    def run(
        self,
        scenarios: list[str],
        controllers: list[str],
        paths: int = 250,
        budget: float = 4e6,
        train_on: str | None = None,
    ) -> optgap.Results:
        """A controller may be named by its label on the paper's board."""
        results = optgap.run(
            scenarios=[self.scenario(spec) for spec in scenarios],
            controllers=[self._labelled.get(name, name) for name in controllers],
            seeds=2 if self.fast else 5,
            budget=3_000 if self.fast else budget,
            paths=paths,
            train_on=train_on,
            jobs=1 if self.fast else None,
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


def plain_means(results: optgap.Results) -> pd.DataFrame:
    """Each seed's unweighted means over the plain paths, which are the like of the paper's figures."""
    means = results.per_path.groupby(["scenario", "controller", "seed"], sort=False).mean().reset_index()
    return means.assign(action_rmse=np.sqrt(means.action_error))


def over_seeds(per_seed: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return per_seed.groupby(["scenario", "controller"], sort=False)[columns].agg(student).reset_index()


def with_intervals(results: optgap.Results) -> pd.DataFrame:
    """The board's regret and its interval, with a line for each scenario and a column for each controller."""
    rows = results.rows.query("status == 'ok'")
    cells = [f"{row.regret:.3g} [{row.regret_low:.2g}, {row.regret_high:.2g}]" for row in rows.itertuples()]
    return rows.assign(cell=cells).pivot(index="scenario", columns="controller", values="cell").fillna("").reset_index()


def paired_change(results: optgap.Results, reference: str) -> pd.DataFrame:
    """Each controller less the reference, seed by seed, on the same plain paths."""
    changes = []
    means = plain_means(results)
    for (scenario, controller), seeds in means.groupby(["scenario", "controller"], sort=False):
        if controller != reference:
            base = means.query("scenario == @scenario and controller == @reference")
            payoff, rmse = (seeds[name].to_numpy() - base[name].to_numpy() for name in ("payoff", "action_rmse"))
            better = f"{(payoff > 0).sum()} of {len(payoff)}"
            changes.append((scenario, controller, student(payoff), student(rmse), better))
    return pd.DataFrame(changes, columns=["scenario", "controller", "payoff", "action_rmse", "seeds better"])
