"""Telling a document by its first bytes, whatever type its server gives it."""

import re

START_BYTES = 128  # enough for each signature

_ZIP = rb"PK\x03\x04.{26}"  # then comes the name of the first member
_FORMATS = {
    rb"\s*(?:\xef\xbb\xbf\s*)*%PDF-\d": ("pdf",),  # a script may have printed a blank line first
    _ZIP + rb"mimetypeapplication/epub": ("epub",),
    _ZIP + rb"mimetypeapplication/vnd.oasis.opendocument.text": ("odt",),
    _ZIP + rb"mimetypeapplication/vnd.oasis.opendocument.spreadsheet": ("ods",),
    _ZIP + rb"mimetypeapplication/vnd.oasis.opendocument.presentation": ("odp",),
    _ZIP + rb"(?:\[Content_Types]|(?:_rels|docProps|customXml|word|xl|ppt)/)": ("docx", "xlsx", "pptx"),
    _ZIP: ("zip",),
    rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": ("doc", "xls", "ppt"),
}
_SIGNATURES = [(re.compile(signature, re.S), extensions) for signature, extensions in _FORMATS.items()]


def formats_starting(start: bytes) -> tuple[str, ...]:
    """The extensions that a file with this start may have. Office's formats differ only further on."""
    return next((extensions for signature, extensions in _SIGNATURES if signature.match(start)), ())
