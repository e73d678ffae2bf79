// Telling when a page has done all that it is about to do. Time on the clock proves nothing on a busy machine, so
// this waits for the page's own timers, frames and tasks, and counts rounds of its event loop.
const { navigation, performance, scheduler, eval: evaluate } = window;
const { requestAnimationFrame: onFrame, cancelAnimationFrame: cancelFrame } = window;
const { setTimeout: later, clearTimeout: cancel, setInterval: every } = window;

const ROUND_MS = 10;
const LONGEST_ROUND_MS = 100; // a round that takes longer was held up by the machine
const QUIET_ROUNDS = 4;
const QUIET_FRAMES = 8; // an animation may ask for frames for ever
const LONGEST_AWAITED_TIMER_MS = 1000;
const [MOST_QUICK_TIMERS, QUICK_TIMERS_MS] = [8, 400]; // of one chain
const LONGEST_REQUEST_MS = 10_000; // Python has surely heard of an older one
const LOADING_MS = { loading: 3000, interactive: 1000, complete: 0 }; // the wait for `load`, by the document's state

let waited = 0; // ms, in all rounds so far
let [quietRounds, quietFrames] = [0, 0]; // since the DOM last changed
const noteChange = () => (quietRounds = quietFrames = 0);
let frozen = false; // timers no longer run

// An idle tab must not go on polling the site.
calls.freeze = () => (frozen = true);

// A short timer or a frame is often how content arrives. A chain of timers, each set by the one before, is polling from
// its third on, unless they are few and quick, as those are with which a framework puts off its work.
const [timers, frames, intervals] = [new Set(), new Set(), new Map()];
const NO_CHAIN = { length: 0, ms: 0 };
let chain = NO_CHAIN; // that of the timer which is running
const asFunction = (callback) => (typeof callback === "function" ? callback : () => evaluate(`${callback}`));
window.setTimeout = (callback, delay = 0, ...rest) => {
  const mine = { length: chain.length + 1, ms: chain.ms + Number(delay) };
  const id = later(() => {
    timers.delete(id);
    chain = mine;
    try {
      if (!frozen) asFunction(callback).apply(window, rest);
    } finally {
      chain = NO_CHAIN;
    }
  }, delay);
  const isQuick = mine.length <= MOST_QUICK_TIMERS && mine.ms <= QUICK_TIMERS_MS;
  if (isQuick || (mine.length <= 2 && delay <= LONGEST_AWAITED_TIMER_MS)) timers.add(id);
  return id;
};
window.setInterval = (callback, delay = 0, ...rest) => {
  const id = every(() => frozen || asFunction(callback).apply(window, rest), delay);
  intervals.set(id, Number(delay));
  return id;
};
window.clearTimeout = window.clearInterval = (id) => (timers.delete(id), intervals.delete(id), cancel(id));
window.requestAnimationFrame = (callback) => {
  const id = onFrame((time) => (frames.delete(id), quietFrames++, frozen || callback(time)));
  frames.add(id);
  return id;
};
window.cancelAnimationFrame = (id) => (frames.delete(id), cancelFrame(id));

// Python hears of requests and navigations by way of other processes, and so perhaps after this script's answers.
const requests = new Map(); // when each `fetch` and XMLHttpRequest that is under way began
spyOn(window, "fetch", (_, __, promise) => {
  const end = () => requests.delete(promise);
  requests.set(promise, performance.now());
  promise.then(end, end);
});
spyOn(XMLHttpRequest.prototype, "send", (request) => {
  if (request.readyState !== request.DONE) requests.set(request, performance.now());
  request.addEventListener("loadend", () => requests.delete(request), { once: true });
});
let isLeaving = false; // a navigation has begun since Python was last told
let hasSettled = false; // in this document, with no navigation since
navigation?.addEventListener("navigate", ({ destination }) => {
  if (!destination.sameDocument) [isLeaving, hasSettled] = [true, false];
});

const sleep = (ms) => new Promise((resolve) => later(resolve, ms));
// Resolves to true once no task of the page is queued, such as a `javascript:` URL or the sending of a form.
const isIdle = () => Promise.race([scheduler.postTask(() => true, { priority: "background" }), sleep(ROUND_MS)]);
const waitUntil = async (condition, patience) => {
  for (const until = waited + patience; waited < until; quietRounds++) {
    if (condition() && (await isIdle()) && condition()) return;
    const start = performance.now();
    await sleep(ROUND_MS);
    waited += Math.min(performance.now() - start, LONGEST_ROUND_MS);
  }
};
const isWaiting = () => timers.size > 0 || (frames.size > 0 && quietFrames < QUIET_FRAMES);
const isQuiet = () => !isWaiting() && quietRounds >= QUIET_ROUNDS;

// Makes another of these calls once the page is quiet, or after `patience` ms, and says what is still under way.
calls.whenQuiet = async ({ name, argument, patience }) => {
  if (patience) await waitUntil(() => waited >= LOADING_MS[document.readyState], Infinity);
  await waitUntil(isQuiet, patience);
  [hasSettled, isLeaving] = [!isLeaving, false];
  return {
    value: calls[name](argument),
    is_leaving: !hasSettled,
    is_loading: document.readyState === "loading",
    requests: [...requests.values()].filter((start) => performance.now() - start < LONGEST_REQUEST_MS).length,
  };
};
