// Finding what looks like a pager, by its words or by its shape. `lists.py` presses it, and so finds out.
const FIELD = "textarea, input:not([type=hidden], [type=submit], [type=button], [type=image], [type=reset])";
const OPENS_SOMETHING = "[aria-haspopup], [role=tab], [role=menuitem], [data-toggle], [data-bs-toggle]";
const ACTS =
  "[data-method]:not([data-method=get i]), [data-confirm], [hx-delete], [hx-put], [hx-patch], [onclick*=confirm]";
const SHORTEST_ROW = 20; // bytes, on average
const LONGEST_PAGER = 400; // characters, with a menu of page sizes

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

// A form with fields for a visitor to fill in is no pager's, unless it wraps the whole page, as ASP.NET's does.
const isInOtherForm = (control) => {
  const form = control.closest("form");
  const isForAVisitor = (field) =>
    isShown(field) &&
    !WORDS.pager.test(`${field.name} ${field.id}`) &&
    !/^\d+$/.test(field.value) &&
    field.type !== "number";
  return (
    Boolean(form) &&
    [...form.querySelectorAll(FIELD)].some(isForAVisitor) &&
    form.querySelectorAll("a[href], td").length < 5
  );
};

const mayTurnThePage = (element) =>
  !isLink(element) || WORDS.paging.test(element.href) || WORDS.data.test(element.href);

// Every control, and each other element whose whole text is a pager's.
const candidates = () => {
  const found = new Set(selectAll(`${CONTROL}, [class*=next i], [id*=next i], [class*=more i], [id*=more i]`));
  for (const root of [document.body, ...roots.values()]) {
    let number = null; // the element of the text before, if that is a number
    for (const { data, parentElement } of root ? textsIn(root) : []) {
      const text = data.length < 200 ? data.trim() : "";
      const isNumber = WORDS.number.test(text);
      if (isNumber && number) found.add(number).add(parentElement);
      else if ([WORDS.next, WORDS.more, WORDS.arrow].some((words) => words.test(text))) found.add(parentElement);
      number = isNumber ? parentElement : null;
    }
  }
  const innermost = [...found].filter(
    (each) =>
      each.childElementCount < 5 &&
      mayTurnThePage(each) &&
      each.textContent.length < 400 &&
      !each.querySelector(CONTROL),
  );
  const controlOf = (each) =>
    lineage(each, 3).find((one) => one.matches(CONTROL) && textOf(one) === textOf(each)) || each;
  return [...new Set(innermost.map(controlOf))].filter(mayTurnThePage);
};

const roleOf = (control) => {
  const [name, label] = [nameOf(control), labelOf(control)];
  if (name.length > LONGEST_NAME || control.matches("option, script, style, td:not([onclick])")) return null;
  if (WORDS.number.test(name)) return "number";
  if (WORDS.next.test(name) || WORDS.next.test(label)) return "next";
  if (WORDS.more.test(name) || WORDS.more.test(label)) return "more";
  if (WORDS.otherCommand.test(`${name} ${label}`)) return null;
  const icon = control.querySelector("[class], img");
  const wrapper = control.parentElement?.childElementCount === 1 ? markupOf(control.parentElement) : "";
  const markup = [
    markupOf(control),
    wrapper,
    icon ? markupOf(icon) : "",
    (icon || control).getAttribute("src") || "",
  ].join(" ");
  if (/prev|first|last|jump/i.test(markup)) return null;
  if (/next/i.test(markup)) return "next";
  if (/(?:load|show|get|view)[-_]?more/i.test(markup)) return "more";
  return WORDS.arrow.test(name) || (!name && /(?:chevron|arrow|angle|caret)[-_]?right/i.test(markup))
    ? "arrow"
    : "other";
};

// The element that holds a control and the other parts of its pager, but no row of a list.
const boxOf = (control) => {
  const isPart = (text) =>
    [WORDS.number, WORDS.next, WORDS.arrow, WORDS.page, WORDS.otherCommand].some((words) => words.test(text));
  const around = [];
  for (const each of lineage(control, 5).slice(1)) {
    if (each.textContent.length > 5 * LONGEST_PAGER || each.querySelector("h1, h2, h3, h4, tr + tr")) break;
    const texts = textsIn(each)
      .filter(({ parentElement }) => !parentElement.matches("option, script"))
      .map(({ data }) => data.trim());
    const strangers = texts.filter((text) => text.length > 3 && !isPart(text));
    const leadsAway = [...each.querySelectorAll("a")].some(
      (one) => isLink(one) && !isPart(nameOf(one)) && nameOf(one).length > 3,
    );
    if (
      strangers.length > (each.localName === "tr" ? 0 : 3) ||
      strangers.some((text) => text.length > 2 * LONGEST_NAME) ||
      leadsAway
    )
      break;
    if (texts.filter((text) => WORDS.number.test(text)).length > 1) return each;
    around.push(each);
  }
  return around.find((each) => WORDS.pager.test(markupOf(each))) || control;
};

const numberOf = (control) => Number(nameOf(control).match(/\d+/)[0]);
const currentOf = (numbers) => {
  const looks = numbers.map((each) =>
    lineage(each, 2)
      .map((one) => one.localName + classOf(one) + one.hasAttribute("href"))
      .join(),
  );
  const isMarked = (each) =>
    lineage(each, 2).some(
      (one) => one.matches("[aria-current]:not([aria-current=false])") || WORDS.current.test(classOf(one)),
    );
  const marked = numbers.filter(isMarked);
  const odd =
    marked.length === 1
      ? marked
      : numbers.filter(
          (each, at) => !each.matches(CONTROL) && looks.indexOf(looks[at]) === looks.lastIndexOf(looks[at]),
        );
  return odd.length === 1 ? numberOf(odd[0]) : 0;
};

// The page's pagers, each with the control that shows its next page. `reached` has the number that each has come to.
const findPagers = (reached) => {
  const boxes = new Map();
  const names = {};
  for (const control of candidates()) {
    const role = roleOf(control);
    if (!role || !isShown(control)) continue;
    names[nameOf(control)] = (names[nameOf(control)] || 0) + 1;
    const box = role === "other" || role === "more" ? control : boxOf(control);
    if (!boxes.has(box)) boxes.set(box, []);
    boxes.get(box).push({ control, role });
  }
  const pagers = [];
  const places = {};
  let hasLinks = selectAll("link[rel=next], a[rel=next], a[class*=next]").some(
    (link) => WORDS.paging.test(link.href) && !WORDS.data.test(link.href),
  );
  for (const [box, parts] of boxes) {
    parts.sort((a, b) => (isBefore(a.control, b.control) ? -1 : 1));
    const having = (...roles) => parts.filter(({ role }) => roles.includes(role)).map(({ control }) => control);
    const numbers = having("number");
    const values = numbers.map(numberOf);
    const isRun =
      values.some((value, at) => values[at + 1] === value + 1) &&
      numbers.some(
        (each) => each.matches(CONTROL) || (!each.closest("td") === !box.closest("td") && isClickable(each)),
      );
    const isRepeated = !isRun && names[nameOf(parts[0].control)] > 2; // it belongs to a row
    if (isRepeated || lineage(box, 5).some((each) => WORDS.widget.test(markupOf(each)))) continue;
    const place = lineage(box.parentElement, 30).map(kindOf).join();
    const id = `${place} ${(places[place] = (places[place] || 0) + 1)}`;
    const marked = isRun ? currentOf(numbers) : 0;
    const current = Math.max(marked, reached?.[id] || 0) || Math.min(...values);
    const follows = (each) => !numbers.length || isBefore(numbers.at(-1), each);
    const arrows = having("arrow").filter(follows);
    // The next number comes first, since an arrow may lead to the last page or to the next ten.
    const control =
      (isRun && numbers[values.indexOf(current + 1)]) ||
      having("next", "more")[0] ||
      arrows[0] ||
      (!isRun && parts.length === 1 && parts[0].control);
    const role = parts.find((part) => part.control === control)?.role;
    const isNamed = lineage(box, 3).some((each) => WORDS.pager.test(markupOf(each)));
    if (!control || leadsToAPage(control) || !isEnabled(control)) {
      hasLinks ||= Boolean(control) && role !== "other" && leadsToAPage(control);
      if (isRun || role === "next") pagers.push({ box });
      continue;
    }
    if (control.matches(`${OPENS_SOMETHING}, ${ACTS}`) || isInOtherForm(control)) continue;
    const isWorded = role === "next" || role === "more";
    const isLone = role === "other" || (role === "number" && !isRun);
    if (
      !(isWorded || isClickable(control)) ||
      (isLone && !isAloneUnderList(control) && !(isNamed && role === "number"))
    )
      continue;
    const saysPage = role === "next" && WORDS.page.test(`${nameOf(control)} ${labelOf(control)}`);
    if (!(saysPage || isNamed || isLone || isBesideList(box))) continue;
    const isSure = saysPage || (isWorded && !WORDS.vague.test(nameOf(control))) || (!isLone && (isNamed || marked > 0));
    const others = numbers.filter((each) => each !== control && numberOf(each) !== current && !isLink(each));
    pagers.push({
      box,
      control,
      others,
      id,
      role,
      name: nameOf(control),
      number: isRun ? current + 1 : 0,
      isSure,
      isLone,
    });
  }
  // "Load more" beside a pager of links only saves a visitor the way to pages that the crawl reaches anyway.
  return { hasLinks, pagers: pagers.filter(({ role, isLone }) => !(hasLinks && (role === "more" || isLone))) };
};

calls.pagers = (reached) => {
  const { hasLinks, pagers } = findPagers(reached);
  offered = [];
  const offer = (control) => [offered.push(control) - 1, nameOf(control).toWellFormed()];
  return {
    has_links: hasLinks,
    pagers: pagers
      .filter(({ control }) => control)
      .map(({ id, control, others, number, isSure, isLone }) => ({
        id,
        control: offer(control),
        others: others.map(offer),
        number,
        is_sure: isSure,
        is_lone: isLone,
      })),
  };
};
