"""The model section: versions, their quality and the training schedule."""
