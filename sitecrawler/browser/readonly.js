// Runs in a logged-in page, and closes the ways in which a request could leave unseen by `traffic.py`.
(() => {
  // What a page sends as it goes away may outlive its tab.
  for (const type of ["beforeunload", "pagehide", "unload", "visibilitychange", "freeze"]) {
    addEventListener(type, (event) => event.stopImmediatePropagation(), true);
  }
  Navigator.prototype.sendBeacon = () => true;
  delete window.fetchLater;
  delete window.SharedWorker;
})();
