#!/usr/bin/env bash
# Runs a built-in suite and publishes its board here: leaderboards/publish.sh paper [RESULT_FOLDER]
set -euo pipefail
suite=${1:?name a suite: paper or full}
[[ $suite == paper || $suite == full ]] || { echo "name a suite: paper or full" >&2; exit 2; }
results=${2:-optgap-results/$suite}
staged=$(mktemp -d)

optgap run "$suite" --out "$results"
optgap merge "$results" --figures-only --out "$staged/board" > /dev/null
optgap report "$staged/board"
rm -r "$staged"/board/{figures,report.tex,leaderboard.csv}
rm -rf "$(dirname "$0")/${suite:?}"
mv "$staged/board" "$(dirname "$0")/$suite"
rmdir "$staged"
