"""The web dashboard, with a package for each section."""
