"""From stored results to rows, ranked tables and boards."""
