// Runs in each page before the page's own scripts. `script.py` joins this file and the others into one function.
const { Blob, Boolean, Event, Map, Math, MutationObserver, Node, Number, Object, Promise, Set, URL, WeakMap, WeakSet } =
  window; // a page may use these names for its own
const {
  performance,
  requestAnimationFrame: onFrame,
  setTimeout: later,
  clearTimeout: cancel,
  setInterval: every,
} = window;

const QUIET_MS = 40;
const LONGEST_AWAITED_TIMER_MS = 1000;
const roots = new Map(); // the shadow root of each host, open or closed
const timers = new Set();
const calls = {}; // what Python may call
Object.defineProperty(window, "__sitecrawler", { value: calls });
let changedAt = performance.now();
let generation = 0;
let frozen = false;
let hasInterval = false;
let opened = null; // the address that a script last wanted a new window for

const observer = new MutationObserver(() => (changedAt = performance.now()));
const watch = (node) => observer.observe(node, { childList: true, characterData: true, subtree: true });
watch(document);

// Have `note` told of each call of a method.
const spyOn = (prototype, name, note) => {
  const method = prototype[name];
  prototype[name] = function (...given) {
    const result = method.apply(this, given);
    note(this, given, result);
    return result;
  };
};
spyOn(Element.prototype, "attachShadow", (host, _, root) => (roots.set(host, root), watch(root)));

// A short timer is often how content arrives. One set by a timer's timer is polling, and is not awaited.
window.setTimeout = (callback, delay = 0, ...rest) => {
  if (typeof callback !== "function") return later(callback, delay);
  const mine = generation + 1;
  const id = later(() => {
    timers.delete(id);
    generation = mine;
    try {
      if (!frozen) callback.apply(window, rest);
    } finally {
      generation = 0;
    }
  }, delay);
  if (mine <= 2 && delay <= LONGEST_AWAITED_TIMER_MS) timers.add(id);
  return id;
};
window.clearTimeout = (id) => (timers.delete(id), cancel(id));
window.setInterval = (callback, delay, ...rest) => {
  hasInterval = true;
  return every(typeof callback === "function" ? () => frozen || callback.apply(window, rest) : callback, delay);
};
window.open = (url) => ((opened = url || opened), null);
window.print = () => {};
history.back = history.forward = history.go = () => {}; // the tab's history is other pages of the crawl

const sleep = (ms) => new Promise((resolve) => later(resolve, ms));
const waitUntil = async (condition, patience) => {
  const until = performance.now() + patience;
  while (!condition() && performance.now() < until) await sleep(10);
  return condition();
};
const selectAll = (selector) => [document, ...roots.values()].flatMap((root) => [...root.querySelectorAll(selector)]);
const isShown = (element) => element.getClientRects().length > 0;

// The children as the page is composed: a shadow root's in place of its host's, and slots filled.
const childrenOf = (node) => {
  const assigned = node.localName === "slot" && node.assignedNodes ? node.assignedNodes() : [];
  return assigned.length ? assigned : (roots.get(node) || node).childNodes;
};

// A copy of an element as it is composed, whose links still work when it is read as the page at `url`.
const standalone = (element, url) => {
  if (!roots.size && document.baseURI.split("#")[0] === url.split("#")[0]) return element;
  const inert = document.implementation.createHTMLDocument();
  const compose = (node) => {
    const copy = inert.importNode(node, false);
    for (const child of childrenOf(node)) copy.appendChild(compose(child));
    return copy;
  };
  const [copy, base] = [compose(element), inert.createElement("base")];
  base.setAttribute("href", document.baseURI);
  (copy.querySelector("head") || copy).prepend(base);
  return copy;
};

const showsPlaceholder = () => {
  const words = (root) => [...root.children].map((child) => (child.localName === "style" ? "" : child.innerText || ""));
  const text = [document.body?.innerText || "", ...[...roots.values()].flatMap(words)].join("").trim();
  const unmounted = GIVEN.mounts.some((id) => document.getElementById(id)?.matches(":empty") && !roots.size);
  return !text || (text.length < GIVEN.placeholderLength && (unmounted || WORDS.placeholder.test(text)));
};

const isSandboxed = window.origin === "null"; // then reading cookies throws

// Resolves to true when the DOM is quiet, or to false after `patience` ms.
calls.quiet = (patience) => {
  if (frozen) throw new Error("the tab still shows the page before");
  return waitUntil(
    () => document.readyState !== "loading" && !timers.size && performance.now() - changedAt >= QUIET_MS,
    patience,
  );
};

// A page that has no body, or has changed how the DOM behaves, is still to be read as it stands.
const holds = (test) => {
  try {
    return test();
  } catch {
    return false;
  }
};

// Rules that scripts insert into a style sheet are in no element's text. The mirror takes them from this attribute.
const noteAddedRules = () => {
  const note = (element, sheets) => {
    const rules = sheets.flatMap((sheet) => [...sheet.cssRules].map((rule) => rule.cssText)).join("\n");
    if (rules && element.dataset.sitecrawlerRules !== rules) element.dataset.sitecrawlerRules = rules;
  };
  for (const style of document.querySelectorAll("style:empty")) note(style, style.sheet ? [style.sheet] : []);
  note(document.documentElement, [...document.adoptedStyleSheets]);
};

calls.snapshot = async ({ url, patience }) => {
  const [quiet, page] = [await calls.quiet(patience), document.documentElement];
  holds(noteAddedRules);
  return {
    html: page ? "<!doctype html>" + standalone(page, url).outerHTML.toWellFormed() : "",
    placeholder: showsPlaceholder(),
    cookies: !isSandboxed && document.cookie !== "",
    quiet,
    asks_about_cookies: holds(offerRefusal),
    may_have_more: holds(watchesScrolling) || holds(() => findPagers().pagers.some(({ verdict }) => verdict)),
  };
};

// An idle tab must not go on polling the site.
calls.freeze = () => (frozen = true);
