// Describing the body as the tree that `states.py` merges. What has not changed since the last call is only named.
const OPAQUE = new Set("script style noscript template textarea select svg math iframe".split(" "));
const VOID = new Set("area base br col embed hr img input link meta source track wbr".split(" "));
const PICTURE_SIZE = 10;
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

// Returns the rows of the nodes that have changed, each after its children and in the order of `Node`'s fields.
const describe = (base) => {
  markStale(staleness.takeRecords());
  const pagerBoxes = new Set(
    findPagers()
      .pagers.filter(({ isLone }) => !isLone)
      .map(({ box }) => box),
  );
  const rows = [];

  const describeChildren = (element, scrolled) => {
    const [children, parts] = [[], []];
    let lead = "";
    for (const child of childrenOf(element)) {
      if (!isSeparator(child)) children.push({ child, tail: "" });
      else if (children.length) children.at(-1).tail += separatorOf(child);
      else lead += separatorOf(child);
    }
    for (const { child, tail } of children)
      parts.push(visit(child, tail, scrolled + (element === document.scrollingElement ? 0 : element.scrollTop)));
    // A virtual list uses its elements again for other rows, and puts them in place by their style.
    if (children.every(({ child }) => child.style?.position === "absolute" || child.style?.transform))
      parts.sort((a, b) => a.top - b.top);
    return { lead, parts };
  };

  const visit = (node, tail, scrolled) => {
    const [was, isText] = [records.get(node), node.nodeType === Node.TEXT_NODE];
    const isVoid = !isText && (pagerBoxes.has(node) || getComputedStyle(node).display === "none"); // nothing in it counts as content
    if (was && !stale.has(node) && was.isVoid === isVoid && was.tail === tail) return ((was.kept = was.size), was);
    const record = { id: was?.id ?? ++lastId, isVoid, tail, size: 0, kept: 0, leaves: 1, top: 0 };
    let [kind, content, start, end, parts] = ["#text", "", "", "", []];
    if (isText) {
      [start, content] = [escaped(node.data), node.data.trim()];
      record.size = content.length < LONGEST_NAME && isPassing(content, node.parentElement) ? 0 : content.length;
    } else if (OPAQUE.has(node.localName)) {
      [kind, start, content] = [node.localName, node.outerHTML, node.localName === "math" ? node.textContent : ""];
      record.size = content.length;
    } else {
      let lead;
      ({ lead, parts } = describeChildren(node, scrolled));
      const own = node.localName === "img" ? pictureOf(node) : isLink(node) ? node.href : "";
      [kind, start, end] = [
        kindOf(node),
        openingTag(node, base) + lead,
        VOID.has(node.localName) ? "" : `</${node.localName}>`,
      ];
      content =
        own +
        parts
          .filter(({ size }) => size)
          .map(({ key }) => key)
          .join();
      record.size = isVoid ? 0 : sum(parts, "size") + (own ? PICTURE_SIZE : 0);
      record.kept = Math.min(record.size, sum(parts, "kept") + (own && own === was?.own ? PICTURE_SIZE : 0));
      Object.assign(record, {
        own,
        leaves:
          sum(
            parts.filter(({ size }) => size),
            "leaves",
          ) || 1,
        top: Math.round(node.getBoundingClientRect().top + scrolled),
      });
    }
    record.key = content ? hash(content) : 0;
    if (record.key === was?.key && was.size) record.kept = record.size;
    const grew = Boolean(was) && record.leaves > was.leaves && record.kept >= 0.9 * was.size;
    const stayed = !isText && record.top === was?.top;
    rows.push([
      record.id,
      kind,
      record.key,
      record.size,
      grew,
      stayed,
      start.toWellFormed(),
      (end + tail).toWellFormed(),
      parts.map(({ id }) => id),
    ]);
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

// Takes the first state. It stays here until it is wanted, since on most pages a scroll changes nothing.
calls.begin = (url) => {
  const head = openingTag(document.documentElement) + (document.head ? standalone(document.head, url).outerHTML : "");
  first = {
    head: head.toWellFormed(),
    rows: describe(document.baseURI),
    base: document.baseURI,
    has_gate: selectAll(GIVEN.gate).some(isShown),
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
calls.state = (base) =>
  hasSettled ? { rows: document.body ? describe(base) : [], has_gate: selectAll(GIVEN.gate).some(isShown) } : null;
