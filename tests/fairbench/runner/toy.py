"""Installs the toy plugins in a folder, for this process and its children."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from fairbench.discovery.registry import installed


class Toy:
    def __init__(self, folder, monkeypatch):
        self.folder, self.log, site = folder, folder / "fits", folder / "site"
        self.log.mkdir()
        metadata = site / "toy-1.dist-info"
        metadata.mkdir(parents=True)
        (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: toy\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text("[fairbench]\ntoy = toy_plugins\n")
        self.source = Path(shutil.copy2(Path(__file__).with_name("toy_plugins.py"), site))
        monkeypatch.syspath_prepend(site)
        monkeypatch.setenv("PYTHONPATH", str(site))
        monkeypatch.setenv("TOY_FITS", str(self.log))
        monkeypatch.chdir(folder)
        self.forget()

    def forget(self):
        sys.modules.pop("toy_plugins", None)
        installed.cache_clear()

    @property
    def fits(self):
        return len(list(self.log.iterdir()))

    def command(self, *arguments):
        return [sys.executable, "-m", "fairbench", "run", "--dataset", "toy", "--format", "json", *arguments]

    def run(self, *arguments, **options):
        return subprocess.run(
            self.command(*arguments), capture_output=True, text=True, timeout=300, **options
        )


def figures(output):
    """Each row's metrics, from a report or from the command's JSON."""
    text = output if isinstance(output, str) else output.render("json")
    return {row["label"]: row["metrics"] for row in json.loads(text)["results"]}
