"""The write path for interactions, which files and the API share."""
