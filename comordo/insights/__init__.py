"""Insights: the data analysis, personas and the sales history."""
