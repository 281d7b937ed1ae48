"""Converts bytes to tables of text: archives, delimited text, workbooks, Parquet, JSON Lines and XML feeds."""
