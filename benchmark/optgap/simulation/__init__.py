"""Playing a game: its noise, the scoring loop, and what a controller trains on."""
