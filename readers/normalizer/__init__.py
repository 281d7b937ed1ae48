"""The one path from input rows to the typed tables of `readers.tables`.

`file_input` parses what a plugin yields and `json_input` decodes what the API receives. Both pass typed columns to
`rows`, which applies the same value rules, limits and row rules to them.
"""
