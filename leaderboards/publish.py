"""Runs a built-in suite, and publishes its board in this folder: python leaderboards/publish.py paper"""

import argparse
import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import optgap
from optgap.boards import best_known
from optgap.storage.packs import write_pack
from optgap.storage.published import PUBLISHED

HERE = Path(__file__).parent
_PAGES = ("leaderboard.json", "leaderboard.md", "report.html")


def write_best_known() -> None:
    """For each game without a known optimum, the best payoff on any published board."""
    entries: dict[str, tuple[float, dict]] = {}
    for name in PUBLISHED:
        for table in optgap.load(HERE / name).board.tables:
            rows = [row for row in table.rows if row.ok]
            if best := best_known.best_on_board(rows):
                entry = best_known.entry_for(rows[0], replace(best, board=name))
                if table.scenario not in entries or best.low > entries[table.scenario][0]:
                    entries[table.scenario] = (best.low, entry)
    (HERE / best_known.FILE).write_text(json.dumps([entry for _, entry in entries.values()], indent=1) + "\n")
    best_known.published.cache_clear()


def publish(suite: str, results: Path) -> None:
    found = optgap.run(suite, out=results)
    commits = {machine["commit"] for machine in found.board.provenance()["environments"]}
    if found.board.failed or len(commits) > 1 or any(commit.endswith("+edits") for commit in commits):
        raise SystemExit(f"Every job must succeed, at one clean commit. The commits were {sorted(commits)}.")
    with tempfile.TemporaryDirectory() as staged:
        optgap.merge(found, out=staged, figures_only=True)
        write_pack(Path(staged), HERE / suite)


def write_pages() -> None:
    """Of both boards, since each quotes the best payoff known on either."""
    for name in PUBLISHED:
        with tempfile.TemporaryDirectory() as staged:
            optgap.report(HERE / name, out=staged)
            for file in _PAGES:
                shutil.copy(Path(staged, file), HERE / name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=PUBLISHED)
    parser.add_argument("results", nargs="?", type=Path, help="the run's own folder, which keeps the weights")
    arguments = parser.parse_args()
    publish(arguments.suite, arguments.results or Path("optgap-results", arguments.suite))
    write_best_known()
    write_pages()
