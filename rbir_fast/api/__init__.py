"""The public functions, and `Index`, which only composes the stages before it."""
