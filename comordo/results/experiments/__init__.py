"""A/B experiments on placements: lifecycle, bucketing, outcomes and sequential analysis."""
