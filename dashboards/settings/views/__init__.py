"""Views for a client's settings, with a module for each group of tabs."""
