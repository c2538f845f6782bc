"""PNG files that say what they show, since pixels differ between platforms and matplotlib versions."""

import io
import zlib
from dataclasses import asdict
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from fairbench.leaderboard.charts import Chart
from fairbench.support.cache import digest

STYLE_VERSION = 1
STAMP = "fairbench"
PALETTE_SIZE = 128


def current_image(chart: Chart, path: Path) -> bytes | None:
    """The file's content, if it was drawn from this very chart and has not been altered."""
    try:
        with Image.open(path, formats=["PNG"]) as image:
            return path.read_bytes() if image.info.get(STAMP) == _stamp(chart, image) else None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return None


def new_image(chart: Chart) -> bytes:
    from fairbench.leaderboard.drawing import draw

    image = draw(chart).quantize(PALETTE_SIZE, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    notes, content = PngInfo(), io.BytesIO()
    notes.add_text(STAMP, _stamp(chart, image))
    image.save(content, "PNG", pnginfo=notes, optimize=True)
    return content.getvalue()


def _stamp(chart: Chart, image: Image.Image) -> str:
    return digest(STYLE_VERSION, asdict(chart), zlib.crc32(image.tobytes()))
