"""A client's background jobs."""
