// Shows what a page hides until its module scripts have run. It is put on one line, like guard.js.
addEventListener("load", () => {
  const set = (element, name, value) => element.style.setProperty(name, value, "important");
  const content = document.querySelector("main, article") ?? document.querySelector("h1, p");
  for (const element of document.querySelectorAll("html, body, body *")) {
    const { opacity, visibility, display, position } = getComputedStyle(element);
    const holdsContent = element.contains(content);
    if (holdsContent && display === "none") set(element, "display", "block");
    // What fades in when it is scrolled to is in the flow of the page. Menus and dialogs are not.
    if (holdsContent || (opacity === "0" && /static|relative/.test(position) && element.textContent.trim())) {
      if (visibility === "hidden") set(element, "visibility", "visible");
      if (opacity === "0") set(element, "opacity", "1"), set(element, "transform", "none");
    } else if (position === "fixed" && element.textContent.trim().length < 30) {
      // A loading screen covers the window.
      const { offsetWidth, offsetHeight } = element;
      if (offsetWidth > innerWidth * 0.9 && offsetHeight > innerHeight * 0.9) set(element, "z-index", "-1");
    }
  }
});
