"""The HTTP service under load, and the C library against Python."""
