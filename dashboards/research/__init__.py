"""The staff-only research section: studies, parameter sets and the comparison of clients."""
