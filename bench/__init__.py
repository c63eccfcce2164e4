"""Benchmarks, quality evaluations, and the commands that fit the shipped constants."""
