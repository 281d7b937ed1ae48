"""Comordo, a self-hosted recommendation service for online shops."""
