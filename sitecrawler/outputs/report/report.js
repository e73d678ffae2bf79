// Each table keeps its rows as data and shows one page of them, so its size does not slow the browser.
const ROWS_PER_PAGE = 20;

function readable(url) {
  try {
    return decodeURI(url);
  } catch {
    return url;
  }
}

function cell(value) {
  const element = document.createElement("td");
  if (typeof value === "string" && /^https?:\/\/\S+$/.test(value)) {
    const link = element.appendChild(document.createElement("a"));
    link.href = value;
    link.textContent = readable(value);
  } else {
    element.textContent = value ?? "";
  }
  return element;
}

function compare(a, b) {
  if (a === b) return 0;
  if (a === null || b === null) return a === null ? 1 : -1;
  return a < b ? -1 : 1;
}

for (const section of document.querySelectorAll("section")) {
  const part = (selector) => section.querySelector(selector);
  const rows = [...section.querySelectorAll("script")].flatMap((piece) => JSON.parse(piece.textContent));
  const texts = new Map();
  let shown = rows;
  let start = 0;

  const textOf = (row) => {
    if (!texts.has(row)) {
      const text = row.join(" ");
      texts.set(row, (text.includes("%") ? `${text} ${row.map(readable).join(" ")}` : text).toLowerCase());
    }
    return texts.get(row);
  };

  const draw = () => {
    const lines = shown.slice(start, start + ROWS_PER_PAGE).map((row) => {
      const line = document.createElement("tr");
      line.append(...row.map(cell));
      return line;
    });
    part("tbody").replaceChildren(...lines);
    const range = `${start + 1} to ${start + lines.length} of ${shown.length.toLocaleString("en")}`;
    part(".place").textContent = shown.length ? range : "No row matches";
    part(".previous").disabled = start === 0;
    part(".next").disabled = start + ROWS_PER_PAGE >= shown.length;
  };

  const filter = () => {
    const words = part("input").value.toLowerCase().split(/\s+/).filter(Boolean);
    shown = words.length ? rows.filter((row) => words.every((word) => textOf(row).includes(word))) : rows;
    start = 0;
    draw();
  };

  const headings = [...section.querySelectorAll("th")];
  headings.forEach((heading, column) =>
    heading.addEventListener("click", () => {
      const direction = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = direction === 1 ? "ascending" : "descending";
      rows.sort((a, b) => direction * compare(a[column], b[column]));
      filter();
    }),
  );
  part("input").addEventListener("input", filter);
  part(".previous").addEventListener("click", () => ((start -= ROWS_PER_PAGE), draw()));
  part(".next").addEventListener("click", () => ((start += ROWS_PER_PAGE), draw()));
  part(".count").textContent = rows.length ? rows.length.toLocaleString("en") : "none";
  section.classList.toggle("empty", !rows.length);
  draw();
}
