"""Finds plugins, resolves their settings, and tells when their code has changed."""
