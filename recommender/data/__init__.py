"""The input of the algorithms: events, the user-item matrices built from them, and item metadata."""
