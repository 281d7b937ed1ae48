"""Export files and personal data requests."""
