"""A client's customers."""
