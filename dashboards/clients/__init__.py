"""The list of clients and a client's overview."""
