// Runs in each page before the page's own scripts. `tab.py` calls what it puts in `__sitecrawler`.
(() => {
  const QUIET_MS = 40;
  const LONGEST_AWAITED_TIMER_MS = 1000;
  const { setTimeout: later, clearTimeout: cancel, setInterval: every } = window;
  const { performance, Promise, RegExp, Boolean } = window; // a page may use these names for its own
  const roots = [];
  const timers = new Set();
  let changedAt = performance.now();
  let generation = 0;
  let frozen = false;

  const observer = new MutationObserver(() => (changedAt = performance.now()));
  const watch = (node) => observer.observe(node, { childList: true, characterData: true, subtree: true });
  watch(document);

  const attachShadow = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    roots.push(root);
    watch(root);
    return root;
  };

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
  window.setInterval = (callback, delay, ...rest) =>
    every(typeof callback === "function" ? () => frozen || callback.apply(window, rest) : callback, delay);
  window.open = () => null;
  window.print = () => {};
  history.back = history.forward = history.go = () => {}; // the tab's history is other pages of the crawl

  const sleep = (ms) => new Promise((resolve) => later(resolve, ms));

  // The page as it is composed: shadow roots in place of their hosts' children, slots filled, and lost rows back.
  const compose = (node, inert) => {
    const copy = inert.importNode(node, false);
    const assigned = node.localName === "slot" && node.assignedNodes ? node.assignedNodes() : [];
    for (const child of rowKeeper.rowsOf(node) || (assigned.length ? assigned : (node.shadowRoot || node).childNodes)) {
      copy.appendChild(compose(child, inert));
    }
    return copy;
  };

  // Rules that scripts insert into a style sheet are in no element's text. The mirror takes them from this attribute.
  const noteAddedRules = () => {
    const note = (element, sheets) => {
      const rules = sheets.flatMap((sheet) => [...sheet.cssRules].map((rule) => rule.cssText)).join("\n");
      if (rules) element.setAttribute("data-sitecrawler-rules", rules);
    };
    for (const style of document.querySelectorAll("style:empty")) note(style, style.sheet ? [style.sheet] : []);
    note(document.documentElement, [...document.adoptedStyleSheets]);
  };

  const serialise = (url) => {
    let page = document.documentElement;
    if (!page) return "";
    noteAddedRules();
    const moved = document.baseURI.split("#")[0] !== url.split("#")[0];
    if (moved || rowKeeper.hasRows() || [...page.querySelectorAll("*")].some((element) => element.shadowRoot)) {
      const inert = document.implementation.createHTMLDocument();
      page = compose(page, inert);
      const base = inert.createElement("base");
      base.setAttribute("href", document.baseURI);
      (page.querySelector("head") || page).prepend(base);
    }
    return "<!doctype html>" + page.outerHTML.toWellFormed();
  };

  const showsPlaceholder = ({ pattern, length, mounts }) => {
    const words = (root) => [...root.children].map((child) => (child.localName === "style" ? "" : child.innerText || ""));
    const text = [document.body?.innerText || "", ...roots.flatMap(words)].join("").trim();
    const unmounted = mounts.some((id) => document.getElementById(id)?.matches(":empty") && !roots.length);
    return !text || (text.length < length && (unmounted || new RegExp(pattern, "i").test(text)));
  };

  const isSandboxed = window.origin === "null"; // then reading cookies throws
  const hasCookies = () => !isSandboxed && document.cookie !== "";

  Object.defineProperty(window, "__sitecrawler", {
    value: {
      // Resolves when the DOM is quiet, or after `patience` ms, with the page as it is then.
      async quiet({ url, patience, placeholder }) {
        if (frozen) throw new Error("the tab still shows the page before");
        const until = performance.now() + patience;
        const isQuiet = () => document.readyState !== "loading" && !timers.size && performance.now() - changedAt >= QUIET_MS;
        while (!isQuiet() && performance.now() < until) await sleep(10);
        return { html: serialise(url), placeholder: showsPlaceholder(placeholder), cookies: hasCookies() };
      },
      scroll() {
        changedAt = performance.now() + 100; // scroll handlers run on a later frame
        rowKeeper.scroll();
      },
      keepRows: () => rowKeeper.keep(),
      click(selector) {
        changedAt = performance.now();
        const controls = [document, ...roots].flatMap((root) => [...root.querySelectorAll(selector)]);
        const control = controls.find((each) => each.getClientRects().length && !each.disabled);
        control?.click();
        return Boolean(control);
      },
      // An idle tab must not go on polling the site.
      freeze: () => (frozen = true),
    },
  });
})();
