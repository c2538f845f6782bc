"""Downloads the files of an open dataset into the cache, each once and whole."""

import logging
import os
import re
import sys
from pathlib import Path

import pooch
import requests
from filelock import FileLock

from fairbench.contract.plugins import DatasetPlugin, Download, OpenAccess, Restricted
from fairbench.support import cache
from fairbench.support.errors import UserError
from fairbench.support.progress import announce

MIRROR = "FAIRBENCH_MIRROR"
TIMEOUT_SECONDS = 30
CHUNK_BYTES = 2**16
WEB_PAGE = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)


def fetch(plugin: DatasetPlugin) -> Path:
    """The folder that holds the dataset's files, from the publisher or from `FAIRBENCH_MIRROR`."""
    access = plugin.access
    if not isinstance(access, OpenAccess):
        cure = access.how_to_apply if isinstance(access, Restricted) else "It has no files to download."
        raise UserError(f"{plugin.name} is not an open dataset. {cure}")
    announce(f"{plugin.name}: licence {access.licence}. Credit: {access.credit.rstrip('.')}.")
    pooch.get_logger().setLevel(logging.WARNING)
    mirror = os.environ.get(MIRROR, "").strip().rstrip("/")
    if mirror and not mirror.lower().startswith(("http://", "https://")):
        raise UserError(f"{MIRROR} must start with http:// or https://. For a folder, use --data.")
    folder = cache.stage_folder("downloads") / plugin.name
    with FileLock(folder.with_suffix(".lock")):
        for file in access.downloads:
            _retrieve(f"{mirror}/{plugin.name}/{file.name}" if mirror else file.url, file, folder)
    return folder


def _retrieve(url: str, file: Download, folder: Path) -> None:
    # A mirror's address may carry a password.
    shown = re.sub(r"(?<=://)[^/]*@", "", url)
    cure = f"Try again, or get {file.name} another way and give its folder with --data."

    def download(url: str, partial: str, _: object) -> None:
        announce(f"Downloading {shown} ...")
        downloader = pooch.HTTPDownloader(sys.stderr.isatty(), CHUNK_BYTES, timeout=TIMEOUT_SECONDS)
        downloader(url, partial, None)
        # Where no checksum is known, a proxy's sign-in page would otherwise be kept for good.
        with Path(partial).open("rb") as saved:
            start = saved.read(CHUNK_BYTES)
        if not start or WEB_PAGE.match(start):
            raise UserError(f"{shown} answered with a web page or nothing, not with the file. {cure}")

    try:
        pooch.retrieve(url, file.sha256, fname=file.name, path=folder, downloader=download)
    except requests.RequestException as error:
        reason = "the connection failed or broke off"
        if isinstance(error, requests.HTTPError) and error.response is not None:
            reason = f"status {error.response.status_code}"
        raise UserError(f"Cannot download {shown}: {reason}. {cure}") from None
    except ValueError:
        raise UserError(f"{shown} does not match its checksum, so it was not kept. {cure}") from None
