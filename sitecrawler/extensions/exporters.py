"""The CSV exporter."""

from codecs import BOM_UTF8, lookup
from collections.abc import Mapping
from io import BytesIO
from typing import Any

from scrapy.exporters import CsvItemExporter

from sitecrawler.outputs.spreadsheet import inert


class SpreadsheetExporter(CsvItemExporter):
    """CSV that opens right in Excel: a BOM, a header even with no rows, and no cell that runs as a formula."""

    def __init__(self, file: BytesIO, **options: Any) -> None:
        if lookup(options.get("encoding") or "utf-8").name in ("utf-8", "utf-8-sig"):
            options["encoding"] = "utf-8"
            if options.get("include_headers_line", True) and getattr(file, "name", "") != "<stdout>":
                file.write(BOM_UTF8)
        super().__init__(file, **{"join_multivalued": "; ", "errors": "backslashreplace", **options})

    def start_exporting(self) -> None:
        names = self.fields_to_export
        if names and self.include_headers_line:
            self.csv_writer.writerow(names.values() if isinstance(names, Mapping) else names)
            self.include_headers_line = False

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        cell = super().serialize_field(field, name, value)
        return inert(cell) if isinstance(cell, str) else cell
