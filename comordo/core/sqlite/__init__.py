"""The SQLite database backend. Django loads it from the module `base`."""
