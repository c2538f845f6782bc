"""How large a table may be."""

from fairbench.support.errors import UserError

MOST_BYTES = 4 * 2**30
MOST_ROWS = 100_000_000
MOST_COLUMNS = 20_000


def check_size(name: str, *, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    for found, most, unit in (
        (size, MOST_BYTES, "bytes when unpacked"),
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
    ):
        if found > most:
            raise UserError(
                f"{name} is over the limit of {most:,} {unit}. Keep only the rows and columns that you need."
            )
