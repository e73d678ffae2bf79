// How a value is shown in a table and written to a CSV file. A site's text never becomes markup or a formula.
const FORMULA = /^(?:[\t\r]|\s*[=+\-@＝＋－＠])/;
const INVISIBLE = /[\p{Cc}\p{Cf}]/gu;
const LINKS_SHOWN = 5;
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

// One link: the page that has it, and what to look for on that page.
function linkOnPage([page, text, kind]) {
  const [item, note] = [document.createElement("li"), document.createElement("small")];
  note.textContent = [kind !== "link" && kind, text && `“${text}”`].filter(Boolean).join(" ");
  item.append(page ? linkTo(page) : "", " ", note);
  return item;
}

// A link in a footer is on thousands of pages, so the rest of a long list is drawn only when it is opened.
function listOfLinks(links) {
  const listOf = (some) => {
    const list = document.createElement("ul");
    list.append(...some.map(linkOnPage));
    return list;
  };
  if (links.length <= LINKS_SHOWN + 1) return [listOf(links)];
  const [more, summary] = [document.createElement("details"), document.createElement("summary")];
  summary.textContent = `${numbers.format(links.length - LINKS_SHOWN)} more links`;
  more.append(summary);
  more.addEventListener("toggle", () => more.append(listOf(links.slice(LINKS_SHOWN))), { once: true });
  return [listOf(links.slice(0, LINKS_SHOWN)), more];
}

function linesOfDiff(diff) {
  const tags = { "- ": "del", "+ ": "ins" };
  const lineOf = (text) => Object.assign(document.createElement(tags[text.slice(0, 2)] ?? "div"), { textContent: text });
  return diff.split("\n").map(lineOf);
}

function sizeInWords(bytes) {
  const step = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 3);
  return `${numbers.format(bytes / 1000 ** step)} ${["B", "kB", "MB", "GB"][step]}`;
}

const CONTENT_OF = {
  url: (url) => [linkTo(url)],
  urls: (urls) => urls.split(" ").map(linkTo),
  links: listOfLinks,
  diff: linesOfDiff,
  referrer: (url) => [linkTo(url)],
  text: (place, row) => [linkToText(place, row[0])],
  number: (count) => [numbers.format(count)],
  bytes: (bytes) => [sizeInWords(bytes)],
  seconds: (seconds) => [`${seconds.toFixed(3)} s`],
};

function cellOf(type, title, value, row) {
  const cell = document.createElement("td");
  Object.assign(cell.dataset, { type, title });
  if (value === null) return cell;
  cell.append(...(CONTENT_OF[type]?.(value, row) ?? [value]));
  return cell;
}

// Every text is quoted, since Excel splits lines at semicolons in many countries. The BOM tells it the encoding.
function csvOf(rows) {
  const field = (value) =>
    typeof value === "string" ? `"${FORMULA.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"` : (value ?? "");
  return new Blob(["\ufeff", ...rows.map((row) => `${row.map(field).join(",")}\r\n`)], { type: "text/csv" });
}
