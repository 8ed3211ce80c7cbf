"""What the importers of tensor networks share."""
