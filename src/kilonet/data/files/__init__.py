"""From files and folders to one table, with a sample in each row and its labels."""
