"""The HTTP API and the search page: presentation over the public API, with no logic of its own."""
