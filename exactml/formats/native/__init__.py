"""The instance format, as JSON and as .npz. docs/files.md is its specification."""

from exactml.formats.native.data import as_archive, as_json, encode, read_any_json, read_npz
from exactml.formats.native.document import VERSION, Document

__all__ = ["VERSION", "Document", "as_archive", "as_json", "encode", "read_any_json", "read_npz"]
