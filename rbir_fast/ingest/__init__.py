"""Adding images, following their files, and carrying them from one index to another."""
