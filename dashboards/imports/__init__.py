"""Uploads, import reports and unmatched products."""
