"""Placements, rules, the recommendation pipeline and exports."""
