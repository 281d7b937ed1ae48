"""Cached counts and sums: of the whole shop, of each customer and of each product."""
