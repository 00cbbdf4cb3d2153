"""What a plugin's author implements: a game, a policy, options and hooks."""
