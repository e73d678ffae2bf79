// Finding a pager that is only a menu of pages, or a box to type a page's number in.
const NUMBER_FIELD = "select:not([multiple]), input:not([type]), input[type=text], input[type=number], input[type=tel]";
const LONGEST_CAPTION = 80; // characters, as in "57 items, page 2 of 6. Go to page"

const firstNumberIn = (text) => Number(text.match(/\d+/)?.[0]);
const captionOf = (box) =>
  textsIn(box)
    .filter(({ parentElement }) => !parentElement.matches("option, script"))
    .map(({ data }) => data.trim())
    .join(" ");

// Returns the field with its caption and its button.
const boxOfField = (field) =>
  lineage(field, 4).findLast(
    (each) =>
      captionOf(each).length <= LONGEST_CAPTION &&
      !each.querySelector("h1, h2, h3, h4, tr + tr") &&
      [...each.querySelectorAll("a")].every((one) => !isLink(one) || nameOf(one).length <= LONGEST_NAME / 4),
  ) || field;

// The page that is shown, and the last one if the pager tells.
const rangeOf = (field, caption) => {
  if (field.localName === "select") return [field.selectedIndex + 1, field.options.length];
  const [, current, last] = caption.match(/(\d+)\s*(?:\/|of|von|de|sur|di|van|из)\s*(\d+)/i) || [];
  const shown =
    field.value || current || caption.match(/第\s*(\d+)/)?.[1] || location.href.match(/pag\w*\W(\d+)/i)?.[1];
  return [Number(shown) || 1, Number(field.max || last || caption.match(/共\s*(\d+)\s*[页頁]/)?.[1]) || Infinity];
};

// Does what a visitor would, to ask for that page.
const enterPage = (field, button, number) => {
  if (field.localName === "select") field.selectedIndex = number - 1;
  else Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(field, number); // React's own hides the change
  const send = (type, Kind = Event) =>
    field.dispatchEvent(new Kind(type, { bubbles: true, cancelable: true, key: "Enter", keyCode: 13, charCode: 13 }));
  send("input");
  send("change");
  if (listensTo(field, "change") && (field.localName === "select" || !button)) return;
  if (button) button.click();
  else if (field.localName === "input") {
    const isUnhandled = ["keydown", "keypress", "keyup"].map((type) => send(type, KeyboardEvent)).every(Boolean);
    const isItsOwnForm = field.form && !field.form.querySelector("button, [type=submit], [type=image]");
    if (isUnhandled && isItsOwnForm && field.form.querySelectorAll(FIELD).length === 1) field.form.requestSubmit();
  }
};

// Returns a pager like those of `findPagers`, or null if the field is for something else.
const readPageField = (field, reached) => {
  const options = field.localName === "select" ? [...field.options].map(({ text }) => text) : null;
  const takesNumbers = options
    ? options.length > 1 && options.every((text, at) => firstNumberIn(text) === at + 1)
    : /^\d*$/.test(field.value);
  if (!takesNumbers || !isShown(field) || !isEnabled(field)) return null;
  const box = boxOfField(field);
  const [caption, controls] = [captionOf(box), [...box.querySelectorAll(CONTROL)]];
  const words = [caption, options?.[0], field.name, markupOf(field), labelOf(field), field.placeholder].join(" ");
  if (!WORDS.page.test(words) || WORDS.otherField.test(`${field.name} ${markupOf(field)} ${field.placeholder}`))
    return null;
  if (controls.some(leadsToAPage) || isInOtherForm(field)) return null;
  if (!isUnderList(box) && !(isNamedAsPager(box) && isBesideList(box))) return null;
  const button = controls.find((each) => isBefore(field, each) && WORDS.go.test(nameOf(each)) && !each.matches(ACTS));
  const id = `field ${lineage(box.parentElement, 30).map(kindOf).join()}`;
  const [shown, last] = rangeOf(field, caption);
  const number = Math.max(shown, reached?.[id] || 0) + 1;
  const press = () => enterPage(field, button, number);
  return { id, box, control: field, press, others: [], number, verdict: number <= last ? "sure" : null };
};

// A list has such a field above and below it at most. More of them belong to its rows.
const findPageField = (reached) => {
  const found = selectAll(NUMBER_FIELD).flatMap((field) => readPageField(field, reached) || []);
  return found.length > 2 ? [] : found.slice(0, 1);
};
