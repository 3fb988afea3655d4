"""Fields, positions, moves, rules and the referee, for every variant; board files."""
