"""Fits one cell, in whichever process it lands."""
