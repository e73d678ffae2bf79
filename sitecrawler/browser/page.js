// Runs in each page before the page's own scripts. `script.py` joins this file and the others into one function.
const { Blob, Boolean, Event, Map, Math, MutationObserver, Node, Number, Object, Promise, Set, URL, WeakMap, WeakSet } =
  window; // a page may use these names for its own

const roots = new Map(); // the shadow root of each host, open or closed
const calls = {}; // what Python may call
Object.defineProperty(window, "__sitecrawler", { value: calls });
let opened = null; // the address that a script last wanted a new window for

const observer = new MutationObserver(() => noteChange());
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

window.open = (url) => ((opened = url || opened), null);
window.print = () => {};
history.back = history.forward = history.go = () => {}; // the tab's history is other pages of the crawl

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

calls.snapshot = (url) => {
  if (frozen) throw new Error("the tab still shows the page before");
  const page = document.documentElement;
  holds(noteAddedRules);
  return {
    html: page ? "<!doctype html>" + standalone(page, url).outerHTML.toWellFormed() : "",
    placeholder: showsPlaceholder(),
    cookies: !isSandboxed && document.cookie !== "",
    quiet: isQuiet(),
    asks_about_cookies: holds(offerRefusal),
    may_have_more: holds(watchesScrolling) || holds(() => findPagers().pagers.some(({ verdict }) => verdict)),
  };
};
