"""Tags, concepts and annotators: all that puts words to pictures."""
