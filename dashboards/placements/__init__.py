"""Placements, rules and reason templates."""
