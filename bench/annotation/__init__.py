"""Quality, speed and scale of colour search and annotation."""
