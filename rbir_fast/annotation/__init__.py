"""Given tags, and the annotators that learn from them (More and Mishra)."""
