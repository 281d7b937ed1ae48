"""Infrastructure that every app uses: the database, artifact storage, locks, caching, logging and errors."""
