"""From a query, through a shortlist and the exact distance, to hits."""
