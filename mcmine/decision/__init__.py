"""What opening, peeking and stopping are worth."""
