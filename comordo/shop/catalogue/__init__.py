"""Products, derived from catalogue records and from the identifiers on order lines."""
