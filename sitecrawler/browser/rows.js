// Telling where a page has a list, so that a control beside it may be its pager.
const SHORTEST_ROW = 20; // bytes, on average

const isRow = (element) =>
  !element.matches("td, th, option, script, style, br") &&
  !element.querySelector("[type=radio]") &&
  (element.matches(":has(img)") || element.textContent.trim().length > 3) &&
  (element.localName !== "p" || element.matches(":has(a)"));
const hasRows = (elements, fewest) => {
  const counts = {};
  return elements.some((each) => isRow(each) && (counts[kindOf(each)] = (counts[kindOf(each)] || 0) + 1) >= fewest);
};
const holdsList = (element, fewest, depth = 8) =>
  depth > 0 &&
  (hasRows([...element.children], fewest) ||
    [...element.children].some((child) => holdsList(child, fewest, depth - 1)));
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
      return hasRows(near, 2) || near.some((one) => holdsList(one, 2));
    }),
  );
// Whether an element is a list that is no menu, or ends with one.
const isList = (element, depth = 4) => {
  const children = [...element.children];
  if (!depth || !children.length || element.matches("nav, header, form")) return false;
  if (!hasRows(children, Math.max(3, children.length * 0.7))) return isList(children.at(-1), depth - 1);
  return (
    element.matches("tbody, :has(img)") ||
    new Blob([element.textContent.replace(/\s+/g, " ")]).size >= SHORTEST_ROW * children.length
  );
};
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
