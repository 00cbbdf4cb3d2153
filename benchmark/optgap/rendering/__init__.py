"""A board as people read it: in a terminal, in files and in the report."""
