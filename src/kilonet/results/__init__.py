"""What is known about a model: its scores, costs and source, and the file that holds it all."""
