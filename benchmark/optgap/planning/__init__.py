"""From what the user typed to rows and jobs."""
