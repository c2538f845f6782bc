"""Turns a study into rows of cells."""
