// What a page's controls say and do, pressing one, and finding the one that refuses cookies.
const CONTROL = "a, button, input[type=submit], input[type=button], input[type=image], [onclick], [role=button]";
const DISABLED = ":disabled, [disabled], [aria-disabled=true], [class*=disabled i]";
const LONGEST_NAME = 40;

const listening = new WeakMap(); // the types of event that each target has listeners for
spyOn(EventTarget.prototype, "addEventListener", (target, [type]) => {
  listening.set((target ??= window), (listening.get(target) ?? new Set()).add(type));
});
const listensTo = (target, type) => Boolean(target["on" + type] || listening.get(target)?.has(type));

const lineage = (element, most) =>
  element && most && element !== document.body ? [element, ...lineage(element.parentElement, most - 1)] : [];
// Not `children`, which in a form may be a field of that name.
const elementsIn = (element) => [...element.childNodes].filter(({ nodeType }) => nodeType === Node.ELEMENT_NODE);
const isBefore = (one, other) => one.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING;
const classOf = (element) => element.getAttribute("class") || "";
const markupOf = (element) =>
  `${element.getAttribute("id") || ""} ${classOf(element)} ${element.getAttribute("rel") || ""}`;
const textOf = (element) => element.textContent.replace(/[\s\u200b\ue000-\uf8ff]+/g, " ").trim(); // less an icon font's signs
const labelOf = (element) => {
  const holders = [element, element.querySelector("img, [aria-label]") || element];
  return (
    holders.flatMap((each) => ["aria-label", "title", "alt"].map((name) => each.getAttribute(name))).find(Boolean) || ""
  );
};
const nameOf = (element) => (element.localName === "input" ? element.value : textOf(element)) || labelOf(element);
// Rows of one list share this, whatever their numbers and their states.
const kindOf = (element) =>
  `${element.localName}.${
    classOf(element)
      .toLowerCase()
      .split(/\s+/)
      .find((name) => name && !WORDS.state.test(name)) || ""
  }`.replace(/\d+/g, "");

// Whether an anchor leads to another address, so that the crawl follows it without a press.
const isLink = (element) => {
  const href = element.localName === "a" && element.getAttribute("href");
  return (
    Boolean(href) &&
    /^https?:/.test(element.href) &&
    (element.href.split("#")[0] !== location.href.split("#")[0] || /^#[!/]./.test(href))
  );
};
const leadsToAPage = (element) => isLink(element) && !WORDS.data.test(element.href);
const isClickable = (element) =>
  element.matches(CONTROL) ||
  lineage(element, 3).some((each) => listensTo(each, "click")) ||
  getComputedStyle(element).cursor === "pointer";
const isEnabled = (element) => !lineage(element, 2).some((each) => each.matches(DISABLED));

const textsIn = (root) => {
  const found = [];
  for (let walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), node; (node = walker.nextNode());) {
    if (node.parentElement && /[^\s|·[\]]/.test(node.data)) found.push(node);
  }
  return found;
};

let offered = []; // what Python may press, by its number. Each has a method `click`
calls.press = (number) => {
  opened = null;
  noteChange();
  later(() => offered[number].click()); // its handler may wait for a synchronous request
};

// Offers the first usable element that a selector matches, and returns whether there is one.
calls.offer = (selector) =>
  (offered = selectAll(selector).filter((each) => isShown(each) && !each.disabled)).length > 0;

// The same for the control that refuses a question about cookies, or else closes it.
const offerRefusal = () => {
  const speaksOfCookies = (box) =>
    textsIn(box).some(
      ({ data, parentElement }) => WORDS.cookies.test(data) && !parentElement.closest("a, script, style"),
    );
  const isAnswer = (control) => {
    const around = [...lineage(control, 8), document.body].filter(
      (each) => each.childElementCount < 50 && each.innerText?.length < 3000,
    );
    const answers = around.findIndex((each) =>
      [...each.querySelectorAll(CONTROL)].some((one) => WORDS.accept.test(nameOf(one))),
    );
    return isShown(control) && answers >= 0 && around.slice(answers, answers + 4).some(speaksOfCookies);
  };
  const controls = selectAll(CONTROL).filter((each) => each.textContent.length < 200);
  const refusals = controls.filter((each) => WORDS.refuse.test(nameOf(each)) && !WORDS.costs.test(nameOf(each)));
  const closers = controls.filter(
    (each) => WORDS.close.test(nameOf(each)) && !WORDS.accept.test(labelOf(each) + markupOf(each)),
  );
  return (offered = [...refusals, ...closers].filter(isAnswer)).length > 0;
};
