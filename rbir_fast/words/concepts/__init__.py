"""Naming regions: with the models that ship, with the fuzzy-ID3 tree, and as taught."""
