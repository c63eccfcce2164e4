"""Keeping signatures. SQLite holds the truth; everything else here can be rebuilt from it."""
