"""The built-in export formats, one in each module."""
