"""Reads users' tables, and turns their columns into what the benchmark needs.

Each `as_*` function takes a column's name as the user typed it, returns one value per row by position, and
raises a `UserError` that names the file, the row and the column.
"""

from fairbench.files.ages import age_bands, ages_in
from fairbench.files.columns import as_ids, as_text, find_column, has_column, locate, name_words, rejoin_names
from fairbench.files.dates import as_dates
from fairbench.files.delimited import read_delimited
from fairbench.files.groups import as_attribute, as_category
from fairbench.files.labels import as_labels
from fairbench.files.numbers import as_numbers, parse_numbers
from fairbench.files.reading import read_table
from fairbench.files.series import BinnedMeans, bin_series, read_ranges

__all__ = [
    "BinnedMeans",
    "age_bands",
    "ages_in",
    "as_attribute",
    "as_category",
    "as_dates",
    "as_ids",
    "as_labels",
    "as_numbers",
    "as_text",
    "bin_series",
    "find_column",
    "has_column",
    "locate",
    "name_words",
    "parse_numbers",
    "read_delimited",
    "read_ranges",
    "read_table",
    "rejoin_names",
]
