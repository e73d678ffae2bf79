"""What the summary says about selectors that found nothing."""

from sitecrawler.columns import field_names
from sitecrawler.job.reader import JobReader


def unmatched_selectors(job: JobReader) -> list[str]:
    arguments, lines = job.arguments(), []
    if field_names(arguments):
        layout = job.layout()
        if arguments.get("each") and not layout.has_rows:
            lines.append("each matched no page, so there are no rows. Check its selector.")
        else:
            unmatched = (name for name in layout.fields if name not in layout.matched)
            lines += [f"field.{name} matched no page. Check its selector." for name in unmatched]
    if arguments.get("select") and (count := job.unselected_count()):
        pages = "1 page, which keeps its" if count == 1 else f"{count:,} pages, which keep their"
        lines.append(f"select matched nothing on {pages} usual text.")
    return lines
