"""The trials of `optgap check`. They run plugin code, so they run in a worker."""
