"""Training: parameter sets, studies, model versions and the schedule."""
