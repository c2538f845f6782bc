"""Work on predictions that were made elsewhere: audit them, fit a rule to them, and apply that rule."""
