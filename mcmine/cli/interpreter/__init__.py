"""The interpreter behind `mcmine shell`. It loads only when that command runs."""
