"""The life cycle of a file import: upload, preview, staging, confirmation, commit, undo and purge."""
