"""A client's products."""
