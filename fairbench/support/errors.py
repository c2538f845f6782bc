"""The two failures that the command line reports without a traceback."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches

MOST_NAMES_LISTED = 30
OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class UserError(Exception):
    """A mistake the user can mend. The message names the cause and the cure. Exit status 2."""


class RunError(Exception):
    """Work that failed although the request was sound. Exit status 1."""


def unknown_name(what: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a mistyped name, with the nearest known one."""
    names = {option.lower(): option for option in known}
    nearest = get_close_matches(name.lower(), names, n=1)
    hint = f" Did you mean {names[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(list(names.values())[:MOST_NAMES_LISTED])
    more = ", ..." if len(names) > MOST_NAMES_LISTED else ""
    choices = f"Choose from: {listed}{more}." if names else "There are none to choose from."
    return UserError(f"Unknown {what} {name!r}.{hint} {choices}")


def describe_os_error(error: OSError) -> str:
    if error.errno in OUT_OF_SPACE:
        return "The disk is full. Free some space or move FAIRBENCH_CACHE, then repeat the command."
    if error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Check the path and its permissions."
    return f"{error}. Check that the disk has room, then repeat the command."
