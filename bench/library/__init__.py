"""The work around a search: duplicates, feedback, catalogues and embedded facts."""
