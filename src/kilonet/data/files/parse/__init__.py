"""Finding the table in one file: its lines, their layout, the header, then the rows."""
