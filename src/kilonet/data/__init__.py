"""A log travels one way: files, table, examples, split. prepare/ takes it along that way."""
