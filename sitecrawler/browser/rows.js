// Scrolling that keeps the rows which a virtual list removes. It is put in front of `page.js`, which calls it.
const rowKeeper = (() => {
  const { Map, Set, Math } = window;
  const kept = new Map(); // for each list, copies of the rows that it has lost
  const nextStop = new Map(); // for each scroller that holds a virtual list, how far it may go without skipping rows
  let moves = new Map(); // for each scroller that last moved, where it came from
  let lists = []; // the lists in those scrollers, as they were before the move
  let rewinding = false;

  const keyOf = (row) => row.textContent.trim() + [row, ...row.querySelectorAll("a")].map((a) => a.getAttribute("href") || "").join("");
  const isPage = (scroller) => scroller === document.scrollingElement;
  const topOf = (element, scroller) =>
    element.getBoundingClientRect().top + scroller.scrollTop - (isPage(scroller) ? 0 : scroller.getBoundingClientRect().top);
  const moveTo = (scroller, top) => scroller.scrollTo({ top, behavior: "instant" });
  const pathOf = (element) => (element.parentElement ? [...pathOf(element.parentElement), [...element.parentElement.children].indexOf(element)] : []);

  // Some lists are replaced whole each time that they are drawn.
  const successorOf = ({ element, path }) => {
    const found = element.isConnected ? element : path.reduce((parent, index) => parent?.children[index], document.documentElement);
    return found?.localName === element.localName ? found : null;
  };

  const recordLists = () => {
    const elements = [document.body, ...document.body.querySelectorAll("*")];
    const copy = document.implementation.createHTMLDocument().importNode(document.body, true);
    const copies = [copy, ...copy.querySelectorAll("*")];
    lists = elements.flatMap((element, index) => {
      let scroller = element.childElementCount >= 3 ? element : null;
      while (scroller && !moves.has(scroller)) scroller = scroller.parentElement;
      if (!scroller) return [];
      const rowCopies = [...copies[index].children];
      const rows = [...element.children]
        .map((row, place) => ({ row, copy: rowCopies[place], top: topOf(row, scroller), height: row.getBoundingClientRect().height }))
        .filter(({ row, height }) => height && [row.previousElementSibling, row.nextElementSibling].some((next) => next?.localName === row.localName))
        .sort((a, b) => a.top - b.top);
      return rows.length ? [{ element, path: pathOf(element), scroller, rows }] : [];
    });
  };

  // A row is lost if it was above the view, and was removed, emptied, or moved and used for other content.
  const lostRows = ({ scroller, rows }, list) => {
    const changed = rows.filter(({ row, copy, top }) => {
      if (top >= scroller.scrollTop) return false;
      if (!row.isConnected) return true;
      return row.textContent !== copy.textContent && (!row.textContent.trim() || topOf(row, scroller) !== top);
    });
    const shown = new Set(changed.length ? [...list.children].map(keyOf) : []);
    return changed.filter(({ copy }) => keyOf(copy) && !shown.has(keyOf(copy)));
  };

  const stopAfter = (scroller, from, lastRowTop) => nextStop.set(scroller, Math.max(lastRowTop, from + scroller.clientHeight / 2));

  return {
    // Scroll everything to its end, or a virtual list to its last drawn row.
    scroll() {
      const before = moves;
      moves = new Map();
      for (const element of [document.scrollingElement, ...document.querySelectorAll("body, body *")]) {
        if (!element || element.scrollHeight <= element.clientHeight + 50) continue;
        const from = element.scrollTop;
        moveTo(element, nextStop.get(element) ?? element.scrollHeight);
        if (element.scrollTop !== from) moves.set(element, rewinding ? before.get(element) ?? from : from);
      }
      if (!rewinding) moves.size && document.body ? recordLists() : (lists = []);
      rewinding = false;
    },

    // Called when the page has settled after a scroll. `more` says that a virtual list has not reached its end.
    keep() {
      const gone = new Set();
      const isInLostRow = (element) => Boolean(element) && (gone.has(element) || isInLostRow(element.parentElement));
      const losses = lists.flatMap((was) => {
        const list = isInLostRow(was.element) ? null : successorOf(was);
        if (list && list !== was.element && kept.has(was.element)) kept.set(list, kept.get(was.element)), kept.delete(was.element);
        const lost = list ? lostRows(was, list) : [];
        lost.forEach(({ row }) => gone.add(row));
        return lost.length ? [{ ...was, list, lost }] : [];
      });
      // If a jump left none of a list's rows, it may have passed over others, so it is made again in steps.
      for (const { scroller, rows, lost } of losses) {
        if (nextStop.has(scroller) || !lost.includes(rows.findLast(({ copy }) => keyOf(copy)))) continue;
        stopAfter(scroller, moves.get(scroller), lost.at(-1).top);
        rewinding = true;
      }
      if (rewinding) return { kept: kept.size > 0, more: true };
      for (const { list, lost } of losses) kept.set(list, [...(kept.get(list) || []), ...lost.map(({ copy }) => copy)]);
      let more = false;
      for (const scroller of nextStop.keys()) {
        const drawn = [...kept.keys()].filter((list) => list.isConnected && scroller.contains(list)).flatMap((list) => [...list.children]);
        stopAfter(scroller, scroller.scrollTop, Math.max(0, ...drawn.filter(keyOf).map((row) => topOf(row, scroller))));
        more ||= moves.has(scroller) && scroller.scrollTop + scroller.clientHeight < scroller.scrollHeight - 1;
      }
      return { kept: kept.size > 0, more };
    },

    hasRows: () => kept.size > 0,

    // A list's rows from first to last, with those that it has lost; null if it has lost none.
    rowsOf(list) {
      if (!kept.has(list)) return null;
      const drawn = [...list.children].sort((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top);
      const shown = new Set(drawn.map(keyOf));
      return [...kept.get(list).filter((row) => !shown.has(keyOf(row))), ...drawn];
    },
  };
})();
