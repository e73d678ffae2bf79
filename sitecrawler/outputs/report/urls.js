// Matching a pasted URL, which may spell a page's address in another way than the job does.
const [VISIT_PARAMETER, SESSION_IN_PATH] = JSON.parse(document.getElementById("url-rules").textContent).map(
  (pattern) => new RegExp(pattern, "i"),
);
const MAY_VARY = /[%?;(]/;

// One spelling for all URLs of a page, much as `urls.parts.normalise` gives. It also drops the scheme and `www.`.
function comparable(url) {
  const [, address, query = "", route = ""] = url.match(/^(?:https?:\/\/)?(?:www\.)?([^?#]*)(?:\?([^#]*))?(#[/!].+)?/i);
  const kept = query.split("&").filter((pair) => pair && !VISIT_PARAMETER.test(pair));
  const page = address.replace(SESSION_IN_PATH, "") + (kept.length ? "?" : "") + kept.sort().join("&");
  return readable(page + route).toLowerCase();
}

// The first test only saves time: it rules out most URLs.
function isSpellingOf(url, wanted) {
  return (url.length <= "https://www.".length + wanted.length || MAY_VARY.test(url)) && comparable(url) === wanted;
}

// What a filter looks in besides the value itself. Most values have no other spelling.
function otherSpellings(value) {
  if (typeof value !== "string" || !MAY_VARY.test(value)) return [];
  const spellings = [readable(value), ...value.split(" ").filter((word) => word.includes("://")).map(comparable)];
  return spellings.filter((spelling) => !value.includes(spelling));
}
