"""A client's settings, API keys, team and audit log."""
