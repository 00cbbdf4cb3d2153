"""pytest's `--optgap`. pytest loads this at every start, so it only adds options until one is used."""

import pytest

_REPEATED = ("scenario", "controller", "plugin", "budget", "train-on", "against")
_SINGLE = ("seeds", "paths", "split", "out", "timeout", "shard")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("optgap", "optgap (each --optgap-X is `optgap run`'s --X; -n stands for its -j)")
    group.addoption("--optgap", nargs="?", const="", metavar="SUITE", help="run a suite's jobs in place of tests")
    for name in _REPEATED:
        group.addoption(f"--optgap-{name}", action="append", default=[], metavar=name.upper())
    for name in _SINGLE:
        group.addoption(f"--optgap-{name}", metavar=name.upper())
    group.addoption("--optgap-force", action="store_true")
    group.addoption("--optgap-resume", action="store_true")


def pytest_configure(config: pytest.Config) -> None:
    option = config.option
    if option.optgap is not None or option.optgap_scenario or option.optgap_controller or option.optgap_plugin:
        from optgap.interfaces.pytest_jobs import JobsAsTests

        config.pluginmanager.register(JobsAsTests(config), "optgap-jobs")
