// How a value is shown in a table and written to a CSV file. A site's text never becomes markup or a formula.
const FORMULA = /^(?:[\t\r]|\s*[=+\-@＝＋－＠])/;
const INVISIBLE = /[\p{Cc}\p{Cf}]/gu;
const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

function readable(url) {
  try {
    return url.includes("%") ? decodeURI(url).replace(INVISIBLE, encodeURI) : url;
  } catch {
    return url;
  }
}

function linkTo(url) {
  if (!/^https?:\/\//.test(url)) return url;
  const link = Object.assign(document.createElement("a"), { href: url });
  // Lines break between the parts of the URL where they can.
  for (const part of readable(url).split(/(?<=[^/]\/(?!\/)|[?&])/)) link.append(part, document.createElement("wbr"));
  return link;
}

// `place` is the number of the bundle that holds the text, or else the path of its file.
function linkToText(place, url) {
  const link = Object.assign(document.createElement("a"), { textContent: "Read" });
  if (typeof place === "string") {
    link.href = place.split("/").map(encodeURIComponent).join("/");
  } else {
    link.href = "#all";
    Object.assign(link.dataset, { bundle: place, url });
  }
  return link;
}

function sizeInWords(bytes) {
  const step = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 3);
  return `${numbers.format(bytes / 1000 ** step)} ${["B", "kB", "MB", "GB"][step]}`;
}

const CONTENT_OF = {
  url: (url) => [linkTo(url)],
  urls: (urls) => urls.split(" ").map(linkTo),
  text: (place, row) => [linkToText(place, row[0])],
  number: (count) => [numbers.format(count)],
  bytes: (bytes) => [sizeInWords(bytes)],
  seconds: (seconds) => [`${seconds.toFixed(3)} s`],
};

function cellOf(type, value, row) {
  const cell = document.createElement("td");
  cell.dataset.type = type;
  if (value === null) return cell;
  if (type === "label") cell.title = value;
  cell.append(...(CONTENT_OF[type]?.(value, row) ?? [value]));
  return cell;
}

// Every text is quoted, since Excel splits lines at semicolons in many countries. The BOM tells it the encoding.
function csvOf(rows) {
  const field = (value) =>
    typeof value === "string" ? `"${FORMULA.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"` : (value ?? "");
  return new Blob(["\ufeff", ...rows.map((row) => `${row.map(field).join(",")}\r\n`)], { type: "text/csv" });
}
