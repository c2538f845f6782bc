"""From a study to its report: sources, plan, cells, scores."""
