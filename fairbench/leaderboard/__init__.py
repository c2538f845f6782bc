"""Leaderboards, built from result files alone."""
