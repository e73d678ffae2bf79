"""Item exporters. Each writes an item whole or not at all, so an item that fails cannot spoil its feed."""

import json
import re
from codecs import BOM_UTF8, lookup, register_error
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from io import BytesIO
from typing import Any

from itemadapter import ItemAdapter
from scrapy.exporters import (
    BaseItemExporter,
    CsvItemExporter,
    JsonItemExporter,
    JsonLinesItemExporter,
    XmlItemExporter,
)
from scrapy.utils.python import is_listlike

from sitecrawler.errors import UserError
from sitecrawler.outputs.feeds.spreadsheet import LongCells, WorkbookWriter, escape_formula, flatten, is_too_long

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NOT_IN_XML_NAME = re.compile(
    r"[^A-Za-z0-9_.\-\xc0-\xd6\xd8-\xf6\xf8-\u0131\u0391-\u03a1\u03a3-\u03ce\u0410-\u044f\u3041-\u3094\u30a1-\u30fa\u4e00-\u9fa5\uac00-\ud7a3]"
)


class TableExporter(BaseItemExporter):
    """A format that Excel opens. Its columns must be known before its first row."""

    long_cells: LongCells

    def header(self) -> list[str]:
        names = self.fields_to_export or ()
        return list(names.values() if isinstance(names, Mapping) else names)


class SpreadsheetExporter(CsvItemExporter, TableExporter):
    """CSV that opens right in Excel: a BOM, a header even with no rows, and no cell that runs as a formula."""

    def __init__(self, file: BytesIO, long_cells: LongCells | None = None, **options: Any) -> None:
        if lookup(options.get("encoding") or "utf-8").name in ("utf-8", "utf-8-sig"):
            options["encoding"] = "utf-8"
            if options.get("include_headers_line", True) and getattr(file, "name", "") != "<stdout>":
                file.write(BOM_UTF8)
        self.long_cells = long_cells or LongCells()
        self._separator = options.setdefault("join_multivalued", "; ")
        super().__init__(file, **{"errors": "backslashreplace", **options})

    def start_exporting(self) -> None:
        if self.fields_to_export and self.include_headers_line:
            self.csv_writer.writerow(map(escape_formula, self.header()))
            self.include_headers_line = False

    def export_item(self, item: Any) -> None:
        self._item = item
        super().export_item(item)

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        is_plain = not field and (value is None or isinstance(value, (str, int)))  # Scrapy would leave it as it is
        # Scrapy makes JSON of what an object holds, which would then be encoded a second time.
        has_objects = not field and isinstance(value, list) and any(isinstance(each, dict) for each in value)
        cell = value if is_plain or has_objects else super().serialize_field(field, name, value)
        if isinstance(cell, (list, dict)):
            cell = flatten(cell, self._separator)
        if not isinstance(cell, str):
            return cell
        if is_too_long(cell := escape_formula(cell)):
            self.long_cells.add(name, ItemAdapter(self._item).get("url"))
        return cell

    def _build_row(self, values: Iterable[Any]) -> Iterable[Any]:
        """Scrapy's version raises and catches an error for each number and each empty cell."""
        return [value.decode(self.encoding or "utf-8") if isinstance(value, bytes) else value for value in values]


class WorkbookExporter(TableExporter):
    """An .xlsx file with the rows that a CSV file would have."""

    def __init__(self, file: BytesIO, long_cells: LongCells | None = None, **options: Any) -> None:
        super().__init__(dont_fail=True, **options)
        self.long_cells = long_cells or LongCells()
        self.long_cells.cut = True
        self._file = file
        self._writer: WorkbookWriter | None = None

    def export_item(self, item: Any) -> None:
        self.fields_to_export = self.fields_to_export or list(ItemAdapter(item).field_names())
        values = [flatten(value) for _, value in self.get_serialized_fields(item, include_empty=True)]
        for column in self._started().add_row(values):
            self.long_cells.add(column, ItemAdapter(item).get("url"))

    def finish_exporting(self) -> None:
        self._started().close()

    def _started(self) -> WorkbookWriter:
        if self._writer is None:
            self._writer = WorkbookWriter(self._file, self.header())
        return self._writer


@dataclass
class _EscapingEncoder:
    """Writes a character that the feed's encoding lacks as a `\\u` escape, which reads back as that character."""

    encoder: json.JSONEncoder
    charset: str

    def encode(self, item: Any) -> str:
        text = self.encoder.encode(item)
        return text if text.isascii() else text.encode(self.charset, "sitecrawler.json").decode(self.charset)


def _escape_for_json(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


register_error("sitecrawler.json", _escape_for_json)


class _EscapingExporter(BaseItemExporter):
    encoder: Any

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.encoder = _EscapingEncoder(self.encoder, self.encoding or "utf-8")


class JsonExporter(_EscapingExporter, JsonItemExporter):
    """Scrapy's JSON, in any encoding."""


class JsonLinesExporter(_EscapingExporter, JsonLinesItemExporter):
    """Scrapy's JSON Lines, in any encoding."""


class XmlExporter(XmlItemExporter):
    """Well-formed XML: a forbidden character becomes `_` in an element name, and U+FFFD in text."""

    def export_item(self, item: Any) -> None:
        # Scrapy's exporter writes the opening tag before it calls the serializers, which may fail.
        self._fields = _for_xml(dict(super().get_serialized_fields(item, default_value=""))).items()
        super().export_item(item)

    def get_serialized_fields(self, *args: Any, **kwargs: Any) -> Iterable[tuple[str, Any]]:
        return list(self._fields)


def _for_xml(value: Any) -> Any:
    if isinstance(value, str):
        return value if value.isprintable() else _NOT_IN_XML.sub("\ufffd", value)
    if isinstance(value, Mapping):
        fields: dict[str, Any] = {}
        for key, each in value.items():
            name = str(key)
            if not (name.isascii() and name.isidentifier()):
                name = re.sub(r"^(?=[\d.-]|$)", "_", _NOT_IN_XML_NAME.sub("_", name))
            while name in fields:
                name += "_"
            fields[name] = _for_xml(each)
        return fields
    return [_for_xml(each) for each in value] if value and is_listlike(value) else value


class DocumentExporter(BaseItemExporter):
    """A book, an archive or a sitemap. It is made from the whole job by `write`, and takes no items."""

    def __init__(self, file: BytesIO, write: Callable[[BytesIO], None] | None = None, **options: Any) -> None:
        super().__init__(dont_fail=True, **options)
        if write is None:
            raise UserError("This feed format needs a job.", fix="Use a SiteSpider, or a format such as csv.")
        self._file, self._write = file, write

    def start_exporting(self) -> None:
        self._write(self._file)

    def export_item(self, item: Any) -> None:
        raise TypeError("a document takes no items")
