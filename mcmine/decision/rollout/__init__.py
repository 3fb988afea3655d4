"""Choosing a move by playing it out: a shortlist of moves races on shared fields."""
