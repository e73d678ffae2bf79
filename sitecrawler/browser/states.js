// Describing the body as the tree that `states.py` merges. What has not changed since the last call is only named.
// These are taken whole, as their HTML.
const OPAQUE = new Set("script style noscript template textarea select svg math iframe".split(" "));
const VOID = new Set("area base br col embed hr img input link meta source track wbr".split(" "));
const ADDRESS_SIZE = 10; // a link or a picture counts as so many characters
const records = new WeakMap(); // what was last said of each node
let stale = new WeakSet(); // the nodes that have changed since, or hold one that has
let lastId = Math.floor(Math.random() * 2 ** 20) * 2 ** 30; // a document that a form leads to must not repeat these
let first = null; // the first state, until Python asks for it

const markStale = (changes) => {
  for (const { target } of changes) {
    for (let node = target; node && !stale.has(node); node = node.assignedSlot || node.parentNode || node.host)
      stale.add(node);
  }
};
const staleness = new MutationObserver(markStale);

const hash = (text) => {
  let [low, high] = [0xdeadbeef, 0x41c6ce57];
  for (let at = 0; at < text.length; at++) {
    low = Math.imul(low ^ text.charCodeAt(at), 2654435761);
    high = Math.imul(high ^ text.charCodeAt(at), 1597334677) ^ (low >>> 15);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
};
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
const escaped = (text) => text.replace(/[&<>"]/g, (sign) => ENTITIES[sign]);
const isSeparator = (node) =>
  node.nodeType === Node.TEXT_NODE ? !node.data.trim() : node.nodeType !== Node.ELEMENT_NODE || node.matches("br, hr");
const separatorOf = (node) => (node.nodeType === Node.TEXT_NODE ? node.data : node.outerHTML || "");
const sum = (parts, name) => parts.reduce((total, part) => total + part[name], 0);

const openingTag = (element, base) => {
  const valueOf = ({ name, value }) =>
    (name === "href" || name === "src") &&
    base !== document.baseURI &&
    !value.startsWith("#") &&
    typeof element[name] === "string"
      ? element[name]
      : value;
  return `<${element.localName}${[...element.attributes].map((each) => ` ${each.name}="${escaped(valueOf(each))}"`).join("")}>`;
};

// Whether a text is one that a list shows only until it has more rows.
const isPassing = (text, holder) =>
  WORDS.waiting.test(text) || (WORDS.more.test(text) && Boolean(holder?.closest(CONTROL)));

// A lazy picture is the same picture before it has loaded.
const pictureOf = (image) =>
  (image.dataset.src || image.dataset.original || image.getAttribute("src") || "").replace(/^data:.*/s, "");

// An element's children without the white space between them: each has what follows it, and `lead` comes first.
const partsOf = (element) => {
  const children = [];
  let lead = "";
  for (const child of childrenOf(element)) {
    if (!isSeparator(child)) children.push({ child, tail: "" });
    else if (children.length) children.at(-1).tail += separatorOf(child);
    else lead += separatorOf(child);
  }
  return { lead, children };
};

// `content` is what makes two nodes the same, and `size` is how much of it there is.
const readText = ({ data, parentElement }) => {
  const content = data.trim();
  const isIgnored = content.length < LONGEST_NAME && isPassing(content, parentElement);
  return { kind: "#text", start: escaped(data), content, size: isIgnored ? 0 : content.length };
};
const readOpaque = ({ localName, outerHTML, textContent }) => {
  const content = localName === "math" ? textContent : "";
  return { kind: localName, start: outerHTML, content, size: content.length };
};

// Returns a row for each node that has changed, after those of its children. A row has the fields of `Node`.
const describe = (base) => {
  markStale(staleness.takeRecords());
  const pagerBoxes = new Set(findPagers().pagers.flatMap(({ box, isLone }) => (isLone ? [] : box)));
  const rows = [];

  // `kept` is how much of its size it had in the state before, and `leaves` counts its texts and pictures.
  const readElement = (element, was, isIgnored, scrolled) => {
    const { lead, children } = partsOf(element);
    const scrolledInside = scrolled + (element === document.scrollingElement ? 0 : element.scrollTop);
    const parts = children.map(({ child, tail }) => visit(child, tail, scrolledInside));
    // A virtual list uses its elements again for other rows, and puts them in place by their style.
    if (children.every(({ child }) => child.style?.position === "absolute" || child.style?.transform))
      parts.sort((a, b) => a.top - b.top);
    const address = element.localName === "img" ? pictureOf(element) : isLink(element) ? element.href : "";
    const withContent = parts.filter(({ size }) => size);
    const size = isIgnored ? 0 : sum(parts, "size") + (address ? ADDRESS_SIZE : 0);
    return {
      kind: kindOf(element),
      start: openingTag(element, base) + lead,
      end: VOID.has(element.localName) ? "" : `</${element.localName}>`,
      content: address + withContent.map(({ key }) => key).join(),
      parts,
      address,
      size,
      kept: Math.min(size, sum(parts, "kept") + (address && address === was?.address ? ADDRESS_SIZE : 0)),
      leaves: sum(withContent, "leaves") || 1,
      top: Math.round(element.getBoundingClientRect().top + scrolled),
    };
  };

  const visit = (node, tail, scrolled) => {
    const [was, isText] = [records.get(node), node.nodeType === Node.TEXT_NODE];
    const isIgnored = !isText && (pagerBoxes.has(node) || getComputedStyle(node).display === "none");
    if (was && !stale.has(node) && was.isIgnored === isIgnored && was.tail === tail)
      return Object.assign(was, { kept: was.size });
    const read = isText ? readText : OPAQUE.has(node.localName) ? readOpaque : readElement;
    const { kind, start, end = "", content, parts = [], ...measures } = read(node, was, isIgnored, scrolled);
    const [id, key] = [was?.id ?? ++lastId, content ? hash(content) : 0];
    const record = { id, key, isIgnored, tail, kept: 0, leaves: 1, top: 0, ...measures };
    if (key === was?.key && was.size) record.kept = record.size;
    const grew = Boolean(was) && record.leaves > was.leaves && record.kept >= 0.9 * was.size;
    const stayed = !isText && record.top === was?.top;
    const html = [start.toWellFormed(), (end + tail).toWellFormed()];
    rows.push([id, kind, key, record.size, grew, stayed, ...html, parts.map((part) => part.id)]);
    records.set(node, record);
    return record;
  };

  visit(document.body, "", scrollY);
  stale = new WeakSet();
  for (const root of [document.documentElement, ...roots.values()]) {
    staleness.observe(root, { childList: true, characterData: true, attributes: true, subtree: true });
  }
  return rows;
};

const hasGate = () => selectAll(GIVEN.gate).some(isShown); // a log-in form or a captcha

// Takes the first state. It stays here until it is wanted, since on most pages a scroll changes nothing.
calls.begin = (url) => {
  const head = openingTag(document.documentElement) + (document.head ? standalone(document.head, url).outerHTML : "");
  first = {
    head: head.toWellFormed(),
    rows: describe(document.baseURI),
    base: document.baseURI,
    has_gate: hasGate(),
  };
  return location.href;
};
calls.first = (url) => (first || calls.begin(url), first); // the page may have reloaded itself

// The address, one that a script wanted a new window for, and whether `state` has anything to tell.
calls.glance = () => {
  markStale(staleness.takeRecords());
  const link = opened && URL.canParse(opened, document.baseURI) ? new URL(opened, document.baseURI).href : null;
  return [location.href, link, !records.has(document.body) || stale.has(document.body)];
};

// Null if the tab has begun to go elsewhere since the page was last quiet.
calls.state = (base) => (hasSettled ? { rows: document.body ? describe(base) : [], has_gate: hasGate() } : null);
