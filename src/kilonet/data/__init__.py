"""From files to a table, and from the table to examples, ranges and splits."""
