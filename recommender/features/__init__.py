"""Item features: content features from the catalogue, and demand features from the events."""
