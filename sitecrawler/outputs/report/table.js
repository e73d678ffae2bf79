// A table keeps its rows as data and shows one page of them, so its size does not slow the browser.
const ROWS_PER_PAGE = 25;
const MOST_CHOICES = 300;
const ROWS_PER_IDLE_STEP = 4000;
const SEARCHED_TYPES = ["url", "urls", "links", "words", "diff", "label"];
const UNITS = { bytes: " (bytes)", seconds: " (seconds)" };
const BLANK = "(none)";

const choiceOf = (value) => String(value ?? BLANK);

// All that the reader has chosen in one table. It is plain data, so that the browser's history can keep it.
const freshView = () => ({ words: "", choices: {}, sortColumn: null, descending: false, start: 0 });

class Table {
  constructor(section, view, onChange) {
    this.section = section;
    this.view = view ?? freshView();
    this.onChange = onChange;
    this.headings = [...section.querySelectorAll("th")];
    this.titles = this.headings.map((heading) => heading.textContent);
    this.types = this.headings.map((heading) => heading.dataset.type);
    this.menus = [...section.querySelectorAll("select")];
    this.rows = [...section.querySelectorAll("script")].flatMap((piece) => {
      piece.remove();
      return JSON.parse(piece.textContent);
    });
    const referrer = this.types.indexOf("referrer");
    if (referrer >= 0) for (const row of this.rows) row[referrer] = this.rows[row[referrer]]?.[0] ?? row[referrer];
    this.searchTexts = [];
    this.menus.forEach((menu) => this.fillMenu(menu));
    this.listen();
    this.sort();
    this.filter();
    this.draw();
    this.prepareSearchWhenIdle();
  }

  part(selector) {
    return this.section.querySelector(selector);
  }

  listen() {
    const input = this.part("input");
    input.addEventListener("input", () => this.change({ words: input.value }));
    for (const menu of this.menus) {
      menu.addEventListener("change", () => this.change({ choices: { ...this.view.choices, [menu.name]: menu.value } }));
    }
    this.headings.forEach((heading, column) =>
      heading.addEventListener("click", () => {
        const largestFirst = this.types[column] in UNITS || this.types[column] === "links";
        const descending = this.view.sortColumn === column ? !this.view.descending : largestFirst;
        this.change({ sortColumn: column, descending });
      }),
    );
    this.part("form").addEventListener("submit", (event) => event.preventDefault());
    this.part(".clear").addEventListener("click", () => this.change(freshView()));
    this.part(".download").addEventListener("click", () => this.download());
    this.part(".previous").addEventListener("click", () => this.turnPage(-1));
    this.part(".next").addEventListener("click", () => this.turnPage(1));
  }

  change(changes) {
    Object.assign(this.view, changes, { start: 0 });
    if ("sortColumn" in changes) this.sort();
    this.filter();
    this.draw();
    this.onChange();
  }

  turnPage(step) {
    this.view.start += step * ROWS_PER_PAGE;
    this.draw();
    this.onChange();
    if (this.part("form").getBoundingClientRect().top < 0) this.part("form").scrollIntoView();
  }

  // A menu offers the values that its column has, or the most common of them.
  fillMenu(menu) {
    const column = this.titles.indexOf(menu.name);
    const counts = new Map();
    for (const row of this.rows) counts.set(row[column], (counts.get(row[column]) ?? 0) + 1);
    const common = [...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST_CHOICES);
    const options = common.map(([value, count]) => new Option(`${value ?? "none"} (${numbers.format(count)})`, choiceOf(value)));
    options.sort((a, b) => a.text.localeCompare(b.text, "en", { numeric: true }));
    menu.append(new Option(`${menu.name}: any`, ""), ...options);
  }

  // `order` and `shown` hold row numbers. Empty cells come last in both directions.
  sort() {
    const { sortColumn, descending } = this.view;
    this.order = [...this.rows.keys()];
    if (sortColumn === null) return;
    const rank = (value) => (Array.isArray(value) ? value.length : (value?.toLowerCase?.() ?? value));
    const values = this.rows.map((row) => rank(row[sortColumn]));
    this.order.sort((first, second) => {
      const [a, b] = [values[first], values[second]];
      if (a === b) return 0;
      if (a === null || b === null) return a === null ? 1 : -1;
      return a < b === descending ? 1 : -1;
    });
  }

  filter() {
    const words = this.view.words.toLowerCase().split(/\s+/).filter(Boolean);
    this.shown = this.order;
    for (const [title, choice] of Object.entries(this.view.choices)) {
      const column = this.titles.indexOf(title);
      if (choice) this.shown = this.shown.filter((number) => choiceOf(this.rows[number][column]) === choice);
    }
    if (words.length) this.prepareSearch(this.rows.length);
    for (const word of words) {
      const url = (word.includes("/") && comparable(word)) || word;
      const matches = (text) => text.includes(url) || (url !== word && text.includes(word));
      this.shown = this.shown.filter((number) => matches(this.searchTexts[number]));
      if (word.includes("//") && this.view.sortColumn === null) this.putFirst(url);
    }
  }

  // A whole URL also matches the URLs below it. Its own row comes before theirs.
  putFirst(url) {
    const exact = new Set(this.shown.filter((number) => isSpellingOf(this.rows[number][0], url)));
    this.shown = [...exact, ...this.shown.filter((number) => !exact.has(number))];
  }

  prepareSearch(count) {
    const columns = [...this.types.keys()].filter((column) => SEARCHED_TYPES.includes(this.types[column]));
    for (const row of this.rows.slice(this.searchTexts.length, this.searchTexts.length + count)) {
      const values = columns.map((column) => row[column]).flat(2);
      this.searchTexts.push([...values, ...values.flatMap(otherSpellings)].join(" ").toLowerCase());
    }
  }

  prepareSearchWhenIdle() {
    if (this.searchTexts.length === this.rows.length) return;
    setTimeout(() => {
      this.prepareSearch(ROWS_PER_IDLE_STEP);
      this.prepareSearchWhenIdle();
    });
  }

  draw() {
    const { words, choices, sortColumn, descending, start } = this.view;
    const lines = this.shown.slice(start, start + ROWS_PER_PAGE).map((number) => {
      const [row, line] = [this.rows[number], document.createElement("tr")];
      line.append(...row.map((value, column) => cellOf(this.types[column], this.titles[column], value, row)));
      return line;
    });
    this.part("tbody").replaceChildren(...lines);
    if (this.part("input").value !== words) this.part("input").value = words;
    for (const menu of this.menus) {
      const choice = choices[menu.name] ?? "";
      if (![...menu.options].some((option) => option.value === choice)) menu.append(new Option(choice, choice));
      menu.value = choice;
      menu.classList.toggle("chosen", choice !== "");
    }
    this.headings.forEach((heading, column) => {
      const order = descending ? "descending" : "ascending";
      heading.setAttribute("aria-sort", column === sortColumn ? order : "none");
    });
    const [first, last, total] = [start + 1, start + lines.length, this.shown.length].map(numbers.format);
    const matching = this.shown.length < this.rows.length ? " matching" : "";
    this.part(".place").textContent = lines.length ? `${first} to ${last} of ${total}${matching}` : "No row matches";
    this.part(".previous").disabled = start === 0;
    this.part(".next").disabled = start + ROWS_PER_PAGE >= this.shown.length;
    this.part(".previous").hidden = this.part(".next").hidden = this.shown.length <= ROWS_PER_PAGE;
  }

  // The file has every row that the filters let through, in the order shown. A list of links gives a line for each.
  download() {
    const header = this.titles.map((title, column) => title + (UNITS[this.types[column]] ?? ""));
    let rows = this.shown.map((number) => this.rows[number]);
    if (this.types.at(-1) === "links") {
      header.push("Link text", "Kind");
      rows = rows.flatMap((row) => row.at(-1).map((link) => [...row.slice(0, -1), ...link]));
    }
    const csv = csvOf([header, ...rows].map((row) => row.filter((_, column) => this.types[column] !== "text")));
    const href = URL.createObjectURL(csv);
    Object.assign(document.createElement("a"), { href, download: `report-${this.section.id}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}
