"""Forms for studies and parameter sets."""
