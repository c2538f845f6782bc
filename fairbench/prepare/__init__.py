"""Turns records into model inputs. Everything is fitted on training rows and then applied row by row."""
