"""What the PhysioNet challenges share."""
