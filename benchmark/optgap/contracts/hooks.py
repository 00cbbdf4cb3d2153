"""The hooks. A plugin is a module that implements one or both, marked with `@optgap.hookimpl`."""

import pluggy

hookspec = pluggy.HookspecMarker("optgap")
hookimpl = pluggy.HookimplMarker("optgap")


@hookspec
def optgap_register_controllers() -> list[type]:  # type: ignore[empty-body]
    """Return subclasses of `optgap.Controller`, each with a `name` that no other controller has."""


@hookspec
def optgap_register_scenarios() -> list[type]:  # type: ignore[empty-body]
    """Return subclasses of `optgap.Scenario`, each with a `name` that no other scenario has."""
