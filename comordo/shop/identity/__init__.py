"""Resolves the identifiers on events to customers.

An *alias* is one identifier. An *identity* is a combination of aliases that events arrived with, and each interaction
points at one. Customers are derived from the identities, so linking or separating them never rewrites an interaction.
"""
