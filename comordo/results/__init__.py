"""Revenue attribution and A/B experiments for recommendations.

`tracking` buffers two things in memory and writes them periodically: impression counts and experiment exposures.
`rollup` derives everything else from the shop's interactions, for each customer, and again whenever that customer's
history changes. So a late file, a return or an undone import needs no special handling.
"""
