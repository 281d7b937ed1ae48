"""Clients (shops), with their settings, accounts, credentials and audit log."""
