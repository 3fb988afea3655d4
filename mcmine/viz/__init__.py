"""Figures, the terminal board and the board explorer."""
