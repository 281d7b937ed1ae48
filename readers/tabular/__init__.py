"""Maps the columns of a table to fields, and combines rows that belong to one order or product."""
