// Finding what looks like a pager, by its words or by its shape. `lists.py` presses it, and so finds out.
const FIELD = "textarea, input:not([type=hidden], [type=submit], [type=button], [type=image], [type=reset])";
const OPENS_SOMETHING = "[aria-haspopup], [role=tab], [role=menuitem], [data-toggle], [data-bs-toggle]";
const ACTS =
  "[data-method]:not([data-method=get i]), [data-confirm], [hx-delete], [hx-put], [hx-patch], [onclick*=confirm]";
const LONGEST_PAGER = 400; // characters, with a menu of page sizes

// A form with fields for a visitor to fill in is no pager's, unless it wraps the whole page, as ASP.NET's does.
const isInOtherForm = (control) => {
  const form = control.closest("form");
  const isForAVisitor = (field) =>
    field !== control &&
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

// The number of the page that is shown: it is marked, it looks unlike the others, or it is no control. 0 if unknown.
const currentOf = (box, numbers) => {
  const look = (each) =>
    lineage(each, 2)
      .map((one) => one.localName + classOf(one))
      .join();
  const isMarked = (each) =>
    lineage(each, 2).some(
      (one) => one.matches("[aria-current]:not([aria-current=false])") || WORDS.current.test(classOf(one)),
    );
  const isOdd = (each) => !each.matches(CONTROL) && numbers.filter((other) => look(other) === look(each)).length === 1;
  const found = [isMarked, isOdd].map((test) => numbers.filter(test)).find(({ length }) => length === 1);
  if (found && numbers.length > 1) return numberOf(found[0]);
  const values = numbers.map(numberOf);
  const bare = textsIn(box)
    .filter(({ parentElement }) => !parentElement.matches("option"))
    .flatMap(({ data }) => data.match(/\d+/g) || []);
  const fits = (value) => !values.includes(value) && (values.includes(value + 1) || values.includes(value - 1));
  return (
    bare
      .map(Number)
      .filter(fits)
      .sort((a, b) => a - b)[0] || 0
  );
};

// The parts of one pager, and the control among them that shows the page after `reached`.
const readPager = (box, parts, reached) => {
  parts.sort((a, b) => (isBefore(a.control, b.control) ? -1 : 1));
  const having = (...roles) => parts.filter(({ role }) => roles.includes(role)).map(({ control }) => control);
  const numbers = having("number");
  const [values, marked] = [numbers.map(numberOf), numbers.length ? currentOf(box, numbers) : 0];
  const isControl = (each) => each.matches(CONTROL) || (each.closest("td") === box.closest("td") && isClickable(each));
  const isRun =
    values.some((value, at) => values[at + 1] === value + 1 || (marked && Math.abs(value - marked) === 1)) &&
    numbers.some(isControl);
  const current = Math.max(marked, reached) || Math.min(...values);
  // The next number comes first, since an arrow may lead to the last page or to the next ten.
  const control =
    (isRun && numbers[values.indexOf(current + 1)]) ||
    having("next", "more")[0] ||
    having("arrow").find((each) => !numbers.length || isBefore(numbers.at(-1), each)) ||
    (!isRun && parts.length === 1 && parts[0].control);
  const others = numbers.filter((each) => each !== control && numberOf(each) !== current && !isLink(each));
  const role = parts.find((part) => part.control === control)?.role;
  const isLone = role === "other" || (role === "number" && !isRun);
  return { box, control, role, others, isRun, isLone, isMarked: isRun && marked > 0, number: isRun ? current + 1 : 0 };
};

const isNamedAsPager = (box) => lineage(box, 3).some((each) => WORDS.pager.test(markupOf(each)));

// Whether the control is "sure" to be a pager's or only a "guess". Null if it is not to be pressed.
const verdictOn = ({ box, control, role, isLone, isMarked }) => {
  if (!control || leadsToAPage(control) || !isEnabled(control)) return null;
  if (control.matches(`${OPENS_SOMETHING}, ${ACTS}`) || isInOtherForm(control)) return null;
  const isWorded = role === "next" || role === "more";
  if (!isWorded && !isClickable(control)) return null;
  const isNamed = isNamedAsPager(box);
  if (isLone) return isAloneUnderList(control) || (isNamed && role === "number") ? "guess" : null;
  if (isNamed || (role === "next" && WORDS.page.test(`${nameOf(control)} ${labelOf(control)}`))) return "sure";
  const isPlain = isMarked || (isWorded && !WORDS.vague.test(nameOf(control)));
  if (isPlain && isUnderList(box)) return "sure";
  return isBesideList(box) ? "guess" : null;
};

// The page's pagers. Those that may be pressed have a `verdict`. `reached` has the number that each has come to.
const findPagers = (reached) => {
  const [boxes, names, places] = [new Map(), new Map(), new Map()];
  for (const control of candidates()) {
    const role = roleOf(control);
    if (!role || !isShown(control)) continue;
    names.set(nameOf(control), (names.get(nameOf(control)) || 0) + 1);
    const box = role === "other" || role === "more" ? control : boxOf(control);
    boxes.set(box, [...(boxes.get(box) || []), { control, role }]);
  }
  const pagers = [];
  let hasLinks = selectAll("link[rel=next], a[rel=next], a[class*=next]").some(
    (link) => WORDS.paging.test(link.href) && !WORDS.data.test(link.href),
  );
  for (const [box, parts] of boxes) {
    const isOfARow = parts.length === 1 && names.get(nameOf(parts[0].control)) > 2;
    if (isOfARow || lineage(box, 5).some((each) => WORDS.widget.test(markupOf(each)))) continue;
    const place = lineage(box.parentElement, 30).map(kindOf).join();
    const id = `${place} ${places.get(place) || 0}`;
    const pager = { id, ...readPager(box, parts, reached?.[id] || 0) };
    pager.verdict = verdictOn(pager);
    hasLinks ||= Boolean(pager.control) && pager.role !== "other" && leadsToAPage(pager.control);
    if (!pager.verdict && !pager.isRun && pager.role !== "next") continue;
    places.set(place, (places.get(place) || 0) + 1);
    pagers.push(pager);
  }
  if (!hasLinks && pagers.every(({ isLone }) => isLone)) pagers.push(...findPageField(reached));
  // "Load more" beside a pager of links only saves a visitor the way to pages that the crawl reaches anyway.
  return { hasLinks, pagers: pagers.filter(({ role, isLone }) => !(hasLinks && (role === "more" || isLone))) };
};

calls.pagers = (reached) => {
  const { hasLinks, pagers } = findPagers(reached);
  offered = [];
  const offer = (control, click) => [offered.push(click ? { click } : control) - 1, nameOf(control).toWellFormed()];
  return {
    has_links: hasLinks,
    pagers: pagers
      .filter(({ verdict }) => verdict)
      .map(({ id, control, press, others, number, verdict }) => ({
        id,
        control: offer(control, press),
        others: others.map((each) => offer(each)),
        number,
        is_sure: verdict === "sure",
      })),
  };
};
