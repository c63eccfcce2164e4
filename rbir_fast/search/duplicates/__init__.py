"""Finding groups of copies, from stored sketches and then from pixels."""
