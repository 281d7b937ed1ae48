"""The built-in readers, one module for each platform or format."""
