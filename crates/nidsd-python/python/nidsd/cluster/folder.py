"""The output folder, which is local or an fsspec URL. A file appears in it whole or not at all."""

import contextlib
import fcntl
import functools
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from nidsd.captures import without_passwords
from nidsd.errors import OutputError

# Readers of Parquet pass over a hidden folder, and none of its files ends in .json or .parquet.
STATE = ".nidsd"
MANIFEST = f"{STATE}/manifest"
_STAGING = f"{STATE}/staging"


class Folder:
    """Its files go by their paths within it."""

    def __init__(self, url: str) -> None:
        self.name = without_passwords(url)
        self._filesystem, self._root = fsspec.core.url_to_fs(url)
        self.local = Path(self._root) if isinstance(self._filesystem, LocalFileSystem) else None

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Makes the folder. If it is local, keeps other runs out, and clears away what dead workers left."""
        self._filesystem.makedirs(self._path(STATE), exist_ok=True)
        if self.local is None:
            yield
            return
        with (self.local / STATE / "lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise OutputError(f"another nidsd-cluster is writing to {self.name}") from None
            except OSError:
                pass  # Some network file systems have no locks.
            staging = self.local / _STAGING
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir(exist_ok=True)
            try:
                yield
            finally:
                shutil.rmtree(staging, ignore_errors=True)

    def sizes(self) -> dict[str, int]:
        """Of the files at the top and of the state."""
        self._filesystem.invalidate_cache()
        found = {}
        for prefix in ("", f"{STATE}/"):
            with contextlib.suppress(FileNotFoundError):
                for entry in self._filesystem.ls(self._path(prefix), detail=True):
                    if entry["type"] == "file":
                        found[prefix + entry["name"].rpartition("/")[2]] = entry["size"]
        return found

    def has(self, name: str) -> bool:
        self._filesystem.invalidate_cache()
        return bool(self._filesystem.exists(self._path(name)))

    def read(self, name: str) -> bytes:
        return bytes(self._filesystem.cat_file(self._path(name)))

    def place(self, name: str) -> str | Callable[[int], BinaryIO]:
        """Where the native code can read the file from its start."""
        return self._path(name) if self.local else functools.partial(self._open, name)

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            self._filesystem.rm_file(self._path(name))

    def write(self, name: str, content: bytes) -> None:
        with self.staged(name, 0o666) as path:
            path.write_bytes(content)

    @contextlib.contextmanager
    def staged(self, name: str, mode: int) -> Iterator[Path]:
        """A local file to fill, which replaces `name` unless there is an exception."""
        path = (self.local / _STAGING if self.local else Path(tempfile.gettempdir())) / uuid.uuid4().hex
        path.touch(mode, exist_ok=False)
        try:
            yield path
            if self.local:
                # A receipt must not outlast its events if the machine fails.
                with path.open("ab") as file:
                    os.fsync(file)
                path.replace(self.local / name)
            else:
                self._filesystem.put_file(str(path), self._path(name))
        finally:
            path.unlink(missing_ok=True)

    def _open(self, name: str, _offset: int) -> BinaryIO:
        file: BinaryIO = self._filesystem.open(self._path(name), "rb")
        return file

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}"
