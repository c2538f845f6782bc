"""Plumbing that knows nothing of patients or models."""
