"""Keeps the images in a tool's result as artifacts, so that a model can be shown them."""

from collections.abc import Iterator
from typing import Any

from goalq.files.images import MAX_IMAGE_BYTES, Image, as_image, encoded_images
from goalq.serialization.jsonable import to_json
from goalq.tools.context import Files

MOST_ENCODED_IMAGES = 20


def with_images_saved(value: Any, files: Files) -> Any:
    """Return `value` as JSON, with {"artifact": NAME} in place of an image's bytes. Raises NoJsonForm.

    Base64 stays in the result, since another tool may take it. Only prompts have the artifact instead.
    """

    def save(image: Image | None) -> dict[str, str] | None:
        if image is None or len(image.data) > MAX_IMAGE_BYTES:
            return None
        files.save(*image)
        return {"artifact": image.name}

    result = to_json(value, lambda data: save(as_image(data)))
    encoded = (image for text in _texts(result) for image in encoded_images(text))
    for _, image in zip(range(MOST_ENCODED_IMAGES), encoded, strict=False):
        save(image)
    return result


def _texts(value: Any) -> Iterator[str]:
    """Yield the strings that are long enough to hold an image."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict | list):
            pending += reversed(item.values() if isinstance(item, dict) else item)
        elif isinstance(item, str) and len(item) > 40:
            yield item
