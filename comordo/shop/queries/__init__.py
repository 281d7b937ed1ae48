"""Read-only queries for serving, training, pages and exports."""
