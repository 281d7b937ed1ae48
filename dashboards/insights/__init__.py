"""The insights section: personas, data analysis and sales charts."""
