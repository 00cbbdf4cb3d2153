"""Questions about one plugin or one policy."""
