"""Fitting a controller and scoring its policy. Nothing here knows which process it is in."""
