"""Measuring and fitting the "semantic" descriptor."""
