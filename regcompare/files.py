"""Write files without ever leaving half of one, and import optional packages.

An export is rendered in memory, written beside its target and then renamed over it, so a
failure at any step leaves the old file whole.
"""

import importlib
import os
import shutil
import uuid
from collections.abc import Collection
from pathlib import Path
from types import ModuleType

from regcompare.errors import RegcompareError

PathLike = str | os.PathLike[str]


def check_path(path: PathLike, suffixes: Collection[str]) -> str:
    """Refuse a path that cannot be written, before any work; return its lower-case suffix.

    >>> check_path("figure.PDF", [".pdf", ".svg"])
    '.pdf'
    """
    if not isinstance(path, str | os.PathLike):
        raise RegcompareError(f"The path must be a file name, not {type(path).__name__}.")
    target = Path(path).expanduser()
    if target.suffix.lower() not in suffixes:
        raise RegcompareError(
            f"Cannot save {str(path)!r}: the suffix chooses the format. "
            f"End the name with one of {', '.join(suffixes)}."
        )
    if not target.parent.is_dir():
        raise RegcompareError(
            f"Cannot save {str(path)!r}: there is no folder {str(target.parent)!r}. "
            "Create it first."
        )
    if target.is_dir():
        raise RegcompareError(f"Cannot save {str(path)!r}: it is a folder. Choose another name.")
    return target.suffix.lower()


def write(path: PathLike, content: bytes | str) -> None:
    """Replace the file at `path` in one step; text is written as UTF-8."""
    check_path(path, [Path(path).suffix.lower()])
    target = Path(path).expanduser().resolve()  # write through a link, not over it
    # Not tempfile: its files are private to their owner, and the rename would keep that.
    temporary = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise RegcompareError(
            f"Cannot save {str(path)!r}: {error.strerror}. "
            "Close the file if another program has it open, or choose another place."
        ) from error
    finally:
        temporary.unlink(missing_ok=True)


def require(module: str, extra: str, *, package: str | None = None) -> ModuleType:
    """Import an optional module, or say how to install it.

    `extra` is the regcompare extra that brings it in, and `package` its name for pip where
    that differs from the module's (``python-docx`` for ``docx``).
    """
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = package or module.partition(".")[0]
        raise RegcompareError(
            f"This needs the optional package {package} ({error}). Install it with "
            f'pip install "regcompare[{extra}]" or pip install {package}'
        ) from error
