"""Erasure, retention and expiry of personal data."""
