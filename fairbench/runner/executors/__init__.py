"""Sends cells to cores or to a cluster."""
