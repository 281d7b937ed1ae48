"""Views of the research section."""
