"""From source files to stored cohorts, and their exports."""
