"""Files that are written whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from pathlib import Path

from discrim.errors import DiscrimError

FilePath = str | os.PathLike[str]


def write_whole(path: FilePath, content: str | bytes) -> None:
    """Write a file (text as UTF-8), so that a failure leaves what was there before."""
    if not isinstance(path, str | os.PathLike):
        raise DiscrimError(f"path must be the name of a file, not {path!r}.")
    data = content.encode() if isinstance(content, str) else content
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():  # a pipe or a device must not be replaced
            target.write_bytes(data)
        else:
            _replace(target.resolve(), data)
    except OSError as error:
        raise DiscrimError(f"Cannot write {os.fspath(path)!r}: {error.strerror}.") from error


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".discrim-{secrets.token_hex(8)}.part")
    try:
        draft.write_bytes(data)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
