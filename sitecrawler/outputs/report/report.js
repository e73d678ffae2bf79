// Starts the tables, shows saved texts, and keeps the reader's choices in the browser's history for Back and Reload.
const dialog = document.querySelector("dialog");
const written = document.querySelector("header p").textContent;
const earlier = history.state?.written === written ? history.state : { views: {} };
const tables = {};
let openText = null;

function currentState() {
  const views = Object.fromEntries(Object.entries(tables).map(([name, table]) => [name, table.view]));
  return { written, views, text: openText };
}

function remember() {
  history.replaceState(currentState(), "");
}

// A bundle is a JSON object from URL to text, in gzip and Base64.
async function readBundle(number) {
  const bytes = Uint8Array.from(atob(document.getElementById(`texts-${number}`).textContent), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function showText(text) {
  openText = text;
  if (!text) return dialog.close();
  const content = (await readBundle(text.bundle))[text.url];
  if (openText !== text) return;
  dialog.querySelector("h2").replaceChildren(linkTo(text.url));
  dialog.querySelector("pre").textContent = content || "This page has no text.";
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("pre").scrollTop = 0;
  dialog.querySelector("pre").focus();
}

for (const section of document.querySelectorAll("section")) {
  if (section.querySelector("table")) tables[section.id] = new Table(section, earlier.views[section.id], remember);
}
showText(earlier.text);

document.addEventListener("click", (event) => {
  const { bundle, url, column, value, outcome } = event.target.closest("a")?.dataset ?? {};
  if (bundle) {
    event.preventDefault();
    // Closing the text returns to this entry. If it had a fragment, the browser would scroll there and drop the focus.
    history.replaceState(currentState(), "", location.href.split("#")[0]);
    history.pushState({ ...currentState(), text: { bundle, url } }, "");
    showText({ bundle, url });
  } else if (column) {
    tables.all?.change({ ...freshView(), choices: { Outcome: outcome, [column]: value || BLANK } });
  } else if (event.target === dialog) {
    dialog.close();
  }
});

document.getElementById("find").addEventListener("submit", (event) => {
  event.preventDefault();
  tables.all?.change({ ...freshView(), words: event.target.querySelector("input").value });
  location.assign("#all");
});

// An open text has a history entry of its own, so Back closes it. A link within the report makes an entry with no state.
dialog.addEventListener("close", () => openText && history.back());
addEventListener("popstate", (event) => {
  showText(event.state?.written === written ? event.state.text : null);
  remember();
});
addEventListener("hashchange", remember);
