"""Naming regions: the shipped classifiers, the fuzzy-ID3 tree, and what users teach."""
