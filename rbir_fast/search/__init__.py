"""Running requests: filter, shortlist, rank, group and page. Also duplicates and clusters."""
