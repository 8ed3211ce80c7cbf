"""The C of a tensor model: a function for each layer, all working in one arena."""
