"""pytest's `--optgap`. pytest loads this at every start, so it only adds options until one is used."""

import pytest

REPEATED = ("scenario", "controller", "plugin")
SINGLE = ("seeds", "budget", "paths", "split", "out", "timeout", "shard")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("optgap", "optgap (each --optgap-X is `optgap run`'s --X; -n stands for its -j)")
    group.addoption("--optgap", nargs="?", const="", metavar="SUITE", help="run a suite's jobs in place of tests")
    for name in REPEATED:
        group.addoption(f"--optgap-{name}", action="append", default=[], metavar=name.upper())
    for name in SINGLE:
        group.addoption(f"--optgap-{name}", metavar=name.upper())
    group.addoption("--optgap-force", action="store_true")


def pytest_configure(config: pytest.Config) -> None:
    if config.option.optgap is not None or any(config.getoption(f"optgap_{name}") for name in REPEATED):
        from optgap.pytest_jobs import JobsAsTests

        config.pluginmanager.register(JobsAsTests(config), "optgap-jobs")
