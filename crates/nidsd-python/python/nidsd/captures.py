"""From paths and fsspec URLs to the capture files behind them."""

import contextlib
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from nidsd import _native
from nidsd.errors import CaptureError

NativeCapture: TypeAlias = tuple[str, int, str | Callable[[int], BinaryIO]]

# What fsspec's file systems call the details that change when a file does.
_VERSION_KEYS = ("ETag", "etag", "generation", "mtime", "LastModified", "Last-Modified", "last_modified")
_HTTP = ("http://", "https://")
_HTTP_SILENCE_SECONDS = 300


def is_url(path: str) -> bool:
    return re.match(r"([\w+.-]+::)*[\w+.-]+://", path) is not None


def without_passwords(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s:]*:[^/\s]*@", "", text)


def describe(error: BaseException) -> str:
    """Many of fsspec's exceptions say only which file it was, so their kind is part of the reason."""
    cause = f" ({error.__cause__})" if error.__cause__ else ""
    return without_passwords(f"{type(error).__name__}: {error}{cause}")


@dataclass(frozen=True)
class Capture:
    """One file, as it was when it was listed. Bytes that are added later are not read."""

    name: str
    """As events and messages show it."""
    path: str
    """Absolute, or within `filesystem`."""
    size: int = 0
    version: str = ""
    """It changes when the file does."""
    filesystem: Any = None
    fault: str | None = None

    @property
    def address(self) -> str:
        """The same from any working directory."""
        return self.name if is_url(self.name) else self.path

    def native(self) -> NativeCapture:
        is_plain = self.filesystem is None and self.fault is None
        return self.name, self.size, self.path if is_plain else self._open

    def _open(self, offset: int) -> BinaryIO:
        if self.fault is not None:
            raise CaptureError(self.fault)
        # One request for the whole file is faster than ranges, and not every server has those.
        options = {"block_size": 0} if offset == 0 and self.path.startswith(_HTTP) else {}
        try:
            file: BinaryIO = self.filesystem.open(self.path, "rb", **options)
            if offset:
                file.seek(offset)
        except Exception as error:
            raise CaptureError(describe(error)) from None
        return file


def list_captures(paths: Iterable[str]) -> list[Capture]:
    """Each file once, in the order given. One that can't be read is reported when the scan comes to it."""
    found: dict[str, Capture] = {}
    for path in paths:
        for capture in _remote(path) if is_url(path) else map(_local, _native.list_files(path)):
            found.setdefault(capture.address, capture)
    return list(found.values())


def _local(name: str) -> Capture:
    path = Path(name).absolute()
    try:
        status = path.stat()
        if stat.S_ISREG(status.st_mode):
            return Capture(name, str(path), status.st_size, str(status.st_mtime_ns))
        if not stat.S_ISDIR(status.st_mode):
            return Capture(name, str(path), fault="it is a pipe or a device, not a file")
        os.scandir(path).close()
    except OSError as error:
        return Capture(name, str(path), fault=error.strerror)
    return Capture(name, str(path), fault="the folder holds no files, or one of its folders can't be listed")


def _options_for(url: str) -> dict[str, Any]:
    if not url.startswith(_HTTP):
        return {}
    import aiohttp

    # By default aiohttp gives up on a download after five minutes, however well it is going.
    timeout = aiohttp.ClientTimeout(sock_connect=_HTTP_SILENCE_SECONDS, sock_read=_HTTP_SILENCE_SECONDS)
    return {"client_kwargs": {"timeout": timeout}}


def _remote(url: str) -> Iterator[Capture]:
    import fsspec

    try:
        filesystem, path = fsspec.core.url_to_fs(url, **_options_for(url))
        filesystem.invalidate_cache()
        files: Mapping[str, Mapping[str, Any]]
        if "*" in path:
            files = filesystem.glob(path, detail=True)
        elif url.endswith("/") or (details := filesystem.info(path))["type"] == "directory":
            files = filesystem.find(path, detail=True)
        else:
            files = {path: details}
    except Exception as error:
        yield Capture(without_passwords(url), url, fault=describe(error))
        return
    files = {path: details for path, details in files.items() if details["type"] != "directory"}
    if not files:
        yield Capture(without_passwords(url), url, fault="it holds no files")
    # A chain such as `zip://*.pcap::s3://bucket/day.zip` goes on to name what holds the files.
    _, chain, holder = url.partition("::") if re.search(r"::[\w+.-]+://", url) else ("", "", "")
    for file, details in sorted(files.items()):
        if details.get("size") is None:
            # A web page's links say nothing of their files.
            with contextlib.suppress(OSError):
                details = filesystem.info(file)
        name = without_passwords(url if file == path else filesystem.unstrip_protocol(file) + chain + holder)
        size = details.get("size")
        version = " ".join(str(details[key]) for key in _VERSION_KEYS if key in details)
        fault = "its server doesn't give its size" if size is None else None
        yield Capture(name, file, size or 0, version, filesystem, fault)
