"""Measurements of mcmine. `python -m benchmarks` prints those of inference."""
