"""From what callers hand over, through the descriptor, into the store."""
