"""The images that a question's text holds itself. An address or a path in it is never opened."""

import base64
import binascii
import re

MOST_IMAGES = 4
LARGEST_IMAGE = 4_000_000  # Bytes.

# As the target of a Markdown image or link definition, or the src of an HTML one. Base64 may be wrapped.
_DATA_URI = re.compile(
    r"data:image/[\w.+-]{1,40}(?:;[\w=-]{1,40}){0,3};base64,([A-Za-z0-9+/]*(?:\r?\n[A-Za-z0-9+/]+)*={0,2})",
    re.IGNORECASE,
)
# The raster formats that endpoints take. SVG is left out: it can name other files.
_SIGNATURES = {"png": rb"\x89PNG", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8", "webp": rb"RIFF....WEBP"}


def take_images(text: str, images: list[str]) -> str:
    """`text` with a mark in place of each data URI. Those fit to send join `images`, if there is room."""

    def mark(found: re.Match[str]) -> str:
        image = _checked(found[1])
        if image and image not in images and len(images) < MOST_IMAGES:
            images.append(image)
        return f"[image {images.index(image) + 1}]" if image in images else "[image left out]"

    return _DATA_URI.sub(mark, text)


def _checked(encoded: str) -> str:
    """A data URI whose type is that of its content, or "" if it is no image or too large."""
    try:
        content = base64.b64decode(encoded)
    except binascii.Error:
        return ""
    kind = next((kind for kind, start in _SIGNATURES.items() if re.match(start, content, re.DOTALL)), None)
    if kind is None or len(content) > LARGEST_IMAGE:
        return ""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
