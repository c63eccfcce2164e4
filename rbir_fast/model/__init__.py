"""The values that stages hand on, with the errors and the limits. Nothing here does I/O."""
