"""Playing to win a duel: one move looked at, and then the race or the end game's search."""
