"""The results section: attributed revenue and experiments."""
