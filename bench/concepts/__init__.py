"""Training and scoring the region concepts, and the experiments of the first paper."""
