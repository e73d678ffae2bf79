// Telling where a page has a list, so that a control beside it may be its pager.
const SHORTEST_ROW = 20; // bytes, on average

const isRow = (element) =>
  !element.matches("td, th, option, script, style, br") &&
  !element.querySelector("[type=radio]") &&
  (element.matches(":has(img)") || element.textContent.trim().length > 3) &&
  (element.localName !== "p" || element.matches(":has(a)"));
// Whether at least `fewest` of the elements are rows of one kind.
const hasRows = (elements, fewest) => {
  const counts = {};
  return elements.some((each) => isRow(each) && (counts[kindOf(each)] = (counts[kindOf(each)] || 0) + 1) >= fewest);
};
const holdsList = (element, depth = 8) =>
  depth > 0 && (hasRows(elementsIn(element), 2) || elementsIn(element).some((child) => holdsList(child, depth - 1)));
// The nearest siblings in one direction that have something to show.
const siblings = (element, way, most) => {
  const found = [];
  while ((element = element[way]) && found.length < most)
    if (!element.matches("script, style, br, hr, input, :empty")) found.push(element);
  return found;
};
const isBesideList = (box) =>
  lineage(box, 6).some((each) =>
    ["previousElementSibling", "nextElementSibling"].some((way) => {
      const near = siblings(each, way, 4);
      return hasRows(near, 2) || near.some((one) => holdsList(one));
    }),
  );
// Whether an element is a list that is no menu, or ends with one.
const isList = (element, depth = 4) => {
  const children = elementsIn(element);
  if (!depth || !children.length || element.matches("nav, header, form")) return false;
  if (!hasRows(children, Math.max(3, children.length * 0.7))) return isList(children.at(-1), depth - 1);
  return (
    element.matches("tbody, :has(img)") ||
    new Blob([element.textContent.replace(/\s+/g, " ")]).size >= SHORTEST_ROW * children.length
  );
};
const isUnderList = (box) =>
  lineage(box, 6).some((each) => siblings(each, "previousElementSibling", 3).some((one) => isList(one)));
// Whether a control stands right after a list, with no other beside it, as "load more" does in any language.
const isAloneUnderList = (control) => {
  const isWrapper = (each) =>
    each.childElementCount < 9 && textOf(each) === textOf(control) && each.querySelectorAll(CONTROL).length < 2;
  const wrapper = lineage(control, 4).findLast((each) => each === control || isWrapper(each));
  const before = siblings(wrapper, "previousElementSibling", 3);
  if (!before.length || wrapper.nextElementSibling?.matches(CONTROL) || control.closest("header, footer, aside"))
    return false;
  return (
    isList(before[0]) ||
    (hasRows(before, 3) && kindOf(wrapper) !== kindOf(before[0]) && before[0].matches("li, tr, article, [class]"))
  );
};
