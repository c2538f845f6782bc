"""SVG files that say what they show, since their bytes differ between platforms and matplotlib versions."""

import zlib
from dataclasses import asdict
from pathlib import Path

from fairbench.results.pages.blocks import Chart
from fairbench.support.cache import digest

STYLE_VERSION = 3
STAMP = b"<!-- fairbench "


def current_image(chart: Chart, path: Path) -> bytes | None:
    """The file's content, if it was drawn from this very chart and has not been altered."""
    if not path.is_file():
        return None
    # Git may check text out with other line endings.
    content = path.read_bytes().replace(b"\r\n", b"\n")
    return content if content == _stamped(chart, content.rpartition(STAMP)[0]) else None


def new_image(chart: Chart) -> bytes:
    from fairbench.results.pages import drawing

    return _stamped(chart, drawing.for_screen(chart).replace(b"\r\n", b"\n"))


def _stamped(chart: Chart, image: bytes) -> bytes:
    return image + STAMP + f"{digest(STYLE_VERSION, asdict(chart), zlib.crc32(image))} -->\n".encode()
