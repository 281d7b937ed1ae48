"""Parses text cells into numbers, times, booleans, lists and plain text."""
