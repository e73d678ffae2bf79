// Runs before a copied page's own scripts. It is put on one line, so comments must have lines of their own.
{
  const site = new URL(document.currentScript.dataset.site, location).href;
  const root = new URL("..", site).href;

  // The page's Content-Security-Policy stops their requests, but cannot stop them from leading the window to the live
  // site, where the user may be logged in.
  const mayGo = (address) => {
    const url = new URL(address ?? "", location).href;
    if (url.startsWith(root) || !/^(https?|file):/.test(url)) return true;
    return /^http/.test(url) && navigator.userActivation?.isActive && confirm("Leave the copy for " + url + " ?");
  };
  const open = window.open.bind(window);
  window.open = (address, ...rest) => (mayGo(address) ? open(address, ...rest) : null);
  window.navigation?.addEventListener("navigate", (event) => {
    if (!event.userInitiated && !mayGo(event.destination.url)) event.preventDefault();
  });
  const checkClick = (event) => {
    const link = event.isTrusted ? null : event.target.closest?.("a[href], area[href]");
    if (link && !mayGo(link.getAttribute("href"))) event.preventDefault();
  };
  addEventListener("click", checkClick, true);

  // A picture that a script adds by its path on the site is looked for in the site's folder.
  const findPicture = ({ target }) => {
    const [, folders, name] = /^\/(?!\/)([^?#]*\/)?([^?#]*)/.exec(target.getAttribute?.("src")) ?? [];
    if (name && target.localName === "img") target.src = site + (folders ?? "").toLowerCase() + name;
  };
  addEventListener("error", findPicture, true);
}
