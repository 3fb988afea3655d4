"""From a position and a prior to each square's chance of a mine."""
