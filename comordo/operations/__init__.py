"""Operating an installation: monitoring, process supervision, cache eviction and backups."""
