"""Background jobs: their kinds, queue, runner and workers."""
