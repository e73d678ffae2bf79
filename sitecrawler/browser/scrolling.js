// Scrolling a page as a visitor would, so that all of it comes into view.
const MOST_STOPS = 60;
const LONGEST_AWAITED_INTERVAL_MS = 250;
const FRAME_MS = 5000; // the wait for one, on a very busy machine
const observed = new Map(); // for each element that waits to come into view, its IntersectionObserver
spyOn(IntersectionObserver.prototype, "observe", (watcher, [element]) => observed.set(element, watcher));
spyOn(IntersectionObserver.prototype, "unobserve", (_, [element]) => observed.delete(element));
spyOn(IntersectionObserver.prototype, "disconnect", (watcher) =>
  observed.forEach((its, element) => its === watcher && observed.delete(element)),
);

let scrollers = [];
let stops = []; // the places on the way down at which something may load
let cameFrom = []; // where each scroller stood before its last move

const hasScrollListener = (element) => listensTo(element, "scroll") || listensTo(element, "wheel");
const pageListens = () => [window, document, document.body].some(hasScrollListener) || intervals.size > 0;
const moveTo = (scroller, top) => scroller.scrollTo({ top, behavior: "instant" });
const isAtEnd = (scroller) => scroller.scrollTop + scroller.clientHeight >= scroller.scrollHeight - 2;

// Scroll events and intersections come with a frame. A page that waits for a style sheet draws none.
let drawsFrames = true;
const afterHandlers = async () => {
  let isDrawn = false;
  onFrame(() => onFrame(() => (isDrawn = drawsFrames = true)));
  await waitUntil(() => isDrawn, drawsFrames ? FRAME_MS : 0);
  drawsFrames = isDrawn;
  await waitUntil(() => !isWaiting(), 300);
};
// Some pages look at the position in an interval, not in a handler.
const afterIntervals = () =>
  sleep(Math.max(0, ...[...intervals.values()].filter((ms) => ms <= LONGEST_AWAITED_INTERVAL_MS)));

const waitingForView = () =>
  [...observed.keys()].filter(
    (each) => each.isConnected && !each.matches("img, picture, video, iframe, a, h1, h2, h3, h4"),
  );
const watchesScrolling = () =>
  pageListens() || waitingForView().length > 0 || selectAll("body *").some(hasScrollListener);

// Returns whether any script would notice a scroll.
calls.prepareScrolling = () => {
  const waiting = waitingForView();
  const isWatched = waiting.length > 0 || pageListens();
  const scrolls = (each) =>
    each.scrollHeight > each.clientHeight + 50 && /auto|scroll/.test(getComputedStyle(each).overflowY);
  const inner = selectAll("body, body *").filter((each) => (isWatched || hasScrollListener(each)) && scrolls(each));
  scrollers = [document.scrollingElement || document.body, ...inner];
  const empty = pageListens()
    ? selectAll("div, section, ul").filter(
        (each) => each.childElementCount < 2 && (each.id || Object.keys(each.dataset).length),
      )
    : [];
  stops = [...waiting, ...empty].filter((each) => each.textContent.length < 200 && isShown(each)).slice(0, MOST_STOPS);
  return isWatched || inner.length > 0;
};

// Goes to the end, or one screen on if `stepwise`. Returns whether that was the end.
calls.scroll = async (stepwise) => {
  const wasAtEnd = scrollers.every(isAtEnd);
  cameFrom = scrollers.map((scroller) => scroller.scrollTop);
  for (const stop of stops.splice(0)) {
    const { top } = stop.getBoundingClientRect();
    if (top < 0 || top > innerHeight)
      (stop.scrollIntoView({ block: "center", behavior: "instant" }), await afterHandlers());
  }
  for (const scroller of scrollers)
    moveTo(scroller, stepwise ? scroller.scrollTop + scroller.clientHeight * 0.8 : scroller.scrollHeight);
  if (wasAtEnd) {
    // Without its pictures, a list may be too short to scroll, so the page is told that it was.
    for (const target of [document, ...scrollers.slice(1)])
      target.dispatchEvent(new Event("scroll", { bubbles: target === document }));
    for (const [element, watcher] of [...observed].slice(-MOST_STOPS))
      (watcher.unobserve(element), watcher.observe(element));
  }
  const isEnd = scrollers.every(isAtEnd);
  await afterHandlers();
  await afterIntervals();
  return isEnd;
};

calls.scrollBack = () => (scrollers.forEach((scroller, at) => moveTo(scroller, cameFrom[at])), afterHandlers());
