"""A shop's customers, products and interactions, and the write path that files and the API share.

**Source rows keep the identifiers that they arrived with.** An interaction points at a customer identity and a product
reference, and a source record holds one source's values for a product or variant. Customers and products are derived
from these, so linking and merging never rewrite interactions, and the order of files does not matter.

**Rows are versioned by import.** `insert_import_id` is the import that inserted a row, or 0 for the API. The row is
visible once `DatasetState.committed_import_id` has reached it. An import is therefore written in many short
transactions and committed in one, and an undo sets `committed_import_id` back.

**Aggregates are a cache.** Imports recompute them, and API writes update them incrementally.
"""
