"""Jobs, and the processes that they run in."""
