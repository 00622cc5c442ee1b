"""Users' files as typed columns, in two steps: `files` turns bytes into cells, and `columns` types the cells."""
