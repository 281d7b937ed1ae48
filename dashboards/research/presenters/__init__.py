"""View models for a study's page: labels, sections and tables."""
