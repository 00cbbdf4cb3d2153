"""The built-in games. Solvers and simulators are imported late, so that listing them is quick."""
