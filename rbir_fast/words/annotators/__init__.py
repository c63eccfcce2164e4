"""Learning from the given tags to predict words for other images."""
