#!/usr/bin/env bash
# Runs a built-in suite and publishes its board here: leaderboards/publish.sh paper [RESULT_FOLDER]
exec python "$(dirname "$0")/publish.py" "$@"
