"""Plotly charts of trials and measurements."""
