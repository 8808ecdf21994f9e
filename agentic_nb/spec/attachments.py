"""Images and PDFs, from files and from the objects that notebooks hold them in."""

import io
import os
import re
from base64 import b64encode
from pathlib import Path
from typing import Any

from agentic_nb import host
from agentic_nb.errors import Invalid, Severity, StepFailure
from agentic_nb.events.values import Attachment
from agentic_nb.spec import limits
from agentic_nb.spec.text import shorten, to_text

_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
    "application/pdf": re.compile(rb".{0,1024}?%PDF-\d", re.DOTALL),
}
_REMEDY = "Give a PNG, JPEG, GIF, WebP or PDF: its path or bytes, a Pillow image or a Figure."


def is_media(value: Any) -> bool:
    """Whether it is an image or a PDF in memory, which no text could stand for."""
    if isinstance(value, bytes):
        return _type_of(value) is not None
    kind = type(value)
    return hasattr(kind, "savefig") or hasattr(kind, "_repr_jpeg_")  # Pillow's and IPython's.


def as_words(value: Any) -> str:
    """How a value reads inside text."""
    return value if isinstance(value, str) else to_text(value, spell=_unless_media)


def _unless_media(value: Any) -> str:
    if is_media(value):
        message = "An image or a PDF can't go inside text. List it under the step's `attachments`."
        raise StepFailure(message, Severity.FINAL)
    return str(value)


def attach(value: Any, name: str) -> Attachment:
    """Blocks on files and on encoding."""
    if isinstance(value, str | os.PathLike):
        name, data = Path(value).name, _read(value)
    else:
        data = _bytes_of(value)
    if len(data) > limits.ATTACHMENT_BYTES:
        limit = f"{limits.ATTACHMENT_BYTES // 2**20} MB"
        raise Invalid(f"attaches {name}, which is over {limit}.", "Shrink it, or split it.")
    if (mime_type := _type_of(data)) is None:
        raise Invalid(f"attaches {name}, which is neither an image nor a PDF.", _REMEDY)
    pages = _pages(data, name) if mime_type == "application/pdf" else 1
    return Attachment(mime_type, b64encode(data).decode(), name, pages)


def _type_of(data: bytes) -> str | None:
    return next((name for name, start in _SIGNATURES.items() if start.match(data)), None)


def _read(path: str | os.PathLike[str]) -> bytes:
    shown = shorten(os.fspath(path), 200)
    if re.match(r"https?://", shown):
        raise Invalid(f"attaches the address {shown}.", "Download it in an earlier step.")
    found = os.path.expanduser(host.named_file(path))  # noqa: PTH111
    if not os.path.isfile(found):  # noqa: PTH113
        raise Invalid(f"attaches {shown}, but there is no such file.", _REMEDY)
    try:
        with Path(found).open("rb") as file:
            return file.read(limits.ATTACHMENT_BYTES + 1)
    except OSError as error:
        raise Invalid(f"can't read {shown}: {error.strerror}.", "Check its permissions.") from None


def _bytes_of(value: Any) -> bytes:
    if isinstance(value, bytes):
        return value
    buffer = io.BytesIO()
    if hasattr(value, "savefig"):
        value.savefig(buffer, format="png", bbox_inches="tight")
    elif hasattr(value, "getexif"):  # Pillow's.
        from PIL.ImageOps import exif_transpose

        upright = exif_transpose(value)
        if value.format == "JPEG":  # As a PNG, a photograph is ten times the size.
            upright.convert("RGB").save(buffer, "JPEG", quality=95)
        else:
            upright.convert("RGBA").save(buffer, "PNG")
    elif isinstance(getattr(value, "data", None), bytes):  # IPython's Image.
        buffer.write(value.data)
    return buffer.getvalue()


def _pages(data: bytes, name: str) -> int:
    from pypdf import PdfReader

    try:
        return len(PdfReader(io.BytesIO(data)).pages)
    except Exception as error:  # A damaged file can trip the parser anywhere.
        remedy = "Save it again, without a password."
        raise Invalid(f"attaches {name}, which can't be read: {error}.", remedy) from None
