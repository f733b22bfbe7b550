// Navigation, forms and live updates. The server renders each page; this fetches it.

const POLL_MILLIS = 3000;
/** The least time between two renderings of a run that is at work. */
const REST_MILLIS = 150;
/** A long run is slow to render, so the rest is also this many times as long as that took. */
const REST_FACTOR = 4;
const MOST_REST_MILLIS = 5000;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {number} millis */
const pause = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

const page = element("page");
const signIn = /** @type {HTMLFormElement} */ (element("sign-in"));

// The server may be mounted under a prefix, and knows only how far below it this page lies.
const segments = location.pathname.split("/").filter(Boolean);
const prefix = segments.slice(0, segments.length - Number(document.body.dataset.depth));
const root = `${location.origin}/${prefix.map((segment) => `${segment}/`).join("")}`;
document.head.append(Object.assign(document.createElement("base"), { href: root }));
const tokenKey = `redraft token ${root}`;

/** Ends all that is being fetched for the page, when the reader leaves it. */
let visit = new AbortController();
/** The address of the event stream that is being read. */
let followed = "";
/** Counts renderings, so that a slow answer never replaces a later one. */
const renderings = { asked: 0, shown: 0 };
let isRefreshing = false;
let isStale = false;
/**
 * The text that each step at work has streamed.
 * @type {Map<string, {attempt: number, text: string}>}
 */
const streams = new Map();
/**
 * A `blob:` address for each image of the page, so that it is fetched once.
 * @type {Map<string, Promise<string>>}
 */
const images = new Map();

/** @param {string} address @param {RequestInit} options */
async function request(address, options) {
  const token = localStorage.getItem(tokenKey);
  const headers = { ...options.headers, authorization: `Bearer ${token}` };
  const response = token ? await fetch(address, { ...options, headers }) : null;
  if (response && response.status !== 401) return response;
  // The page is only hidden, so that what was typed in it outlasts a change of token.
  element("token-fault").textContent = token ? "The server refused that token." : "";
  [page.hidden, signIn.hidden] = [true, false];
  element("token").focus();
  throw new DOMException("There is no good token.", "AbortError");
}

/** @param {unknown} error */
function report(error) {
  if (error instanceof DOMException && error.name === "AbortError") return;
  element("trouble").textContent = "The server does not answer. Trying again…";
}

/** Fetches the page at the current address, and brings what is shown up to date with it. */
async function render() {
  const [{ signal }, number] = [visit, ++renderings.asked];
  const response = await request(location.href, { headers: { accept: "text/html" }, signal });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const content = fresh.getElementById("page");
  if (!content) throw new Error(`The answer, ${response.status}, is not a page.`);
  signal.throwIfAborted();
  if (number < renderings.shown) return;
  renderings.shown = number;
  content.querySelectorAll("time").forEach(localise);
  if (page.dataset.address !== location.href) page.replaceChildren();
  patchChildren(page, content);
  [page.dataset.address, document.title] = [location.href, fresh.title];
  [page.hidden, signIn.hidden] = [false, true];
  element("trouble").textContent = "";
  paintStreams();
  for (const image of page.querySelectorAll("img")) paintImage(image).catch(report);
  const events = page.querySelector("[data-events]")?.getAttribute("data-events");
  if (events && events !== followed) follow(events, signal).catch(report);
}

/** Renders again, once, however often it is asked in the meantime. */
async function refresh() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isStale) {
    isStale = false;
    const began = performance.now();
    await render().catch(report);
    const rest = Math.max(REST_MILLIS, REST_FACTOR * (performance.now() - began));
    await pause(Math.min(rest, MOST_REST_MILLIS));
  }
  isRefreshing = false;
}

/** Shows the page at the current address. @param {number} top How far down to scroll. */
async function show(top) {
  visit.abort();
  [visit, followed] = [new AbortController(), ""];
  streams.clear();
  for (const image of images.values()) image.then(URL.revokeObjectURL, () => {});
  images.clear();
  try {
    await render();
    element("main").focus({ preventScroll: true });
    scrollTo(0, top);
  } catch (error) {
    report(error);
  }
}

/** @param {string} address */
function go(address) {
  history.replaceState({ top: scrollY }, "", location.href);
  if (address !== location.href) history.pushState(null, "", address);
  return show(0);
}

/** @param {HTMLTimeElement} time */
function localise(time) {
  const date = new Date(time.dateTime);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const clock = /** @type {const} */ ({ hour: "numeric", minute: "2-digit" });
  time.textContent = date.toLocaleString([], { year, month: "short", day: "numeric", ...clock });
}

/** Whether a person has typed something in it that has not been sent. @param {Element} part */
const holdsTyping = (part) => part.querySelector("[data-typed]") !== null;

/** Nodes with the same key stand for the same thing. @param {Node} node */
const key = (node) =>
  node instanceof Element ? `${node.nodeName}#${node.id}.${node.classList[0]}` : node.nodeName;

/**
 * Changes nodes in place, which keeps focus, selections and typing.
 * @param {Node} old
 * @param {Node} fresh
 */
function patchChildren(old, fresh) {
  const unused = Map.groupBy(old.childNodes, key);
  const pairs = [...fresh.childNodes].map((node) => ({
    node,
    twin: unused.get(key(node))?.shift(),
  }));
  const gone = new Set([...unused.values()].flat());
  for (const node of gone) {
    if (node instanceof Element && holdsTyping(node)) node.classList.add("outdated");
    else node.remove();
  }
  let place = old.firstChild;
  for (const { node, twin } of pairs) {
    while (place && gone.has(place)) place = place.nextSibling;
    if (twin && twin === place) place = place.nextSibling;
    else old.insertBefore(twin ?? node, place);
    if (twin) patch(twin, node);
  }
}

/** @param {Node} old @param {Node} fresh */
function patch(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // A form, once shown, is the reader's. The server gives it another id if it asks something else.
  if (old.matches("form, input, [data-keep]")) return;
  if (old.matches("img") && old.getAttribute("data-image") === fresh.getAttribute("data-image"))
    return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

/**
 * Reads a run's events. `EventSource` cannot send a token.
 * @param {string} address
 * @param {AbortSignal} signal
 */
async function follow(address, signal) {
  followed = address;
  streams.clear();
  try {
    const response = await request(address, { signal });
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) if (line.startsWith("data:")) hear(JSON.parse(line.slice(5)));
      paintStreams();
    }
  } finally {
    if (!signal.aborted) followed = "";
  }
}

/** @param {{type: string, step: string, attempt: number, text: string}} event */
function hear({ type, step, attempt, text }) {
  if (type === "step_started") streams.delete(step);
  if (type !== "delta") return void refresh();
  const earlier = streams.get(step);
  streams.set(step, { attempt, text: (earlier?.attempt === attempt ? earlier.text : "") + text });
}

function paintStreams() {
  for (const box of page.querySelectorAll("[data-stream]")) {
    box.textContent = streams.get(box.getAttribute("data-stream") ?? "")?.text ?? "";
  }
}

/** @param {string} address */
async function fetchImage(address) {
  const response = await request(address, { signal: visit.signal });
  if (!response.ok) throw new Error(`The answer, ${response.status}, is not an image.`);
  return URL.createObjectURL(await response.blob());
}

/** @param {HTMLImageElement} image */
async function paintImage(image) {
  const address = image.dataset.image;
  if (!address || image.src) return;
  const fetched = images.get(address) ?? fetchImage(address);
  images.set(address, fetched);
  try {
    const source = await fetched;
    if (image.dataset.image === address) image.src = source;
  } catch (error) {
    if (images.get(address) === fetched) images.delete(address);
    throw error;
  }
}

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

/** @param {HTMLFormElement} form */
const controls = (form) =>
  /** @type {Control[]} */ ([...form.querySelectorAll("input, select, textarea")]);

/** A control's name is the path of its value. @param {HTMLFormElement} form */
function bodyOf(form) {
  const body = JSON.parse(form.dataset.body ?? "{}");
  for (const control of controls(form)) {
    if (!control.value.trim() && !("mayBeEmpty" in control.dataset)) continue;
    /** @type {string[]} */
    const path = JSON.parse(control.name);
    const parent = path.slice(0, -1).reduce((object, name) => (object[name] ||= {}), body);
    parent[path[path.length - 1]] = valueIn(control);
  }
  // The API takes a budget as `calls=40,usd=0.25`.
  if (body.budget)
    body.budget = Object.entries(body.budget)
      .map((limit) => limit.join("="))
      .join();
  return body;
}

/** @param {Control} control */
function valueIn({ value, dataset }) {
  if ("lines" in dataset) return value.split("\n").filter((line) => line.trim());
  try {
    return "json" in dataset ? JSON.parse(value) : value;
  } catch {
    // It goes as text, for the server to say what is wrong with it.
    return value;
  }
}

/**
 * Puts each fault under its field, or else under the form.
 * @param {HTMLFormElement} form
 * @param {{field?: string, message: string}[]} faults
 */
function showFaults(form, faults) {
  for (const place of form.querySelectorAll("[data-fault]")) place.replaceChildren();
  for (const control of controls(form)) control.removeAttribute("aria-invalid");
  for (const { field, message } of faults) {
    const control = controls(form).find(({ name }) => JSON.parse(name).join(".") === field);
    control?.setAttribute("aria-invalid", "true");
    const place = control?.parentElement?.querySelector("[data-fault]") ?? form.lastElementChild;
    // Under its field, a fault need not name it.
    const words = control ? message.replace(/^input `.*?`/, "this") : message;
    place?.append(`${words.charAt(0).toUpperCase()}${words.slice(1)}\n`);
  }
  controls(form)
    .find((control) => control.ariaInvalid)
    ?.focus();
}

/** @param {HTMLFormElement} form */
async function send(form) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    const [headers, body] = [{ "content-type": "application/json" }, JSON.stringify(bodyOf(form))];
    const response = await request(form.dataset.post ?? "", { method: "POST", headers, body });
    const answer = await response.json();
    if (!response.ok) return showFaults(form, answer.error.fields ?? [answer.error]);
    showFaults(form, []);
    for (const control of controls(form)) control.removeAttribute("data-typed");
    form.closest(".question")?.remove();
    if (form.dataset.post?.startsWith("v1/flows/")) return await go(`${root}runs/${answer.id}`);
    await render();
    if (!form.isConnected || form.closest(".outdated"))
      element("main").focus({ preventScroll: true });
  } catch (error) {
    report(error);
    showFaults(form, [{ message: "The server did not confirm this. What you typed is kept." }]);
  } finally {
    form.ariaBusy = null;
  }
}

/** @param {HTMLElement} button */
async function copy(button) {
  try {
    await navigator.clipboard.writeText(button.dataset.copy ?? "");
    button.textContent = "Copied";
  } catch {
    button.textContent = "The browser refused";
  }
}

/** Takes a token out of the address, so that it is not bookmarked or passed on. */
function takeToken() {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (!token) return;
  localStorage.setItem(tokenKey, decodeURIComponent(token));
  history.replaceState(null, "", location.href.split("#")[0]);
}

addEventListener("click", (event) => {
  const target = event.target instanceof Element ? event.target.closest("a, button") : null;
  if (!(target instanceof HTMLElement)) return;
  if (target.id === "skip") element("main").focus();
  if ("copy" in target.dataset) copy(target);
  if (target.id === "sign-out") {
    localStorage.removeItem(tokenKey);
    location.reload();
  }
  const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (target instanceof HTMLAnchorElement && !target.target && isPlain) {
    event.preventDefault();
    go(target.href);
  }
});

addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target !== signIn) return void send(/** @type {HTMLFormElement} */ (event.target));
  localStorage.setItem(tokenKey, /** @type {HTMLInputElement} */ (element("token")).value.trim());
  signIn.reset();
  show(0);
});

page.addEventListener("input", ({ target }) => {
  if (target instanceof Element && target.closest("form")) target.setAttribute("data-typed", "");
});

addEventListener("popstate", () => {
  takeToken();
  show(history.state?.top ?? 0);
});

setInterval(() => {
  const isBehind = page.dataset.address !== location.href || element("trouble").textContent;
  if (!document.hidden && signIn.hidden && (isBehind || page.querySelector("[data-poll]")))
    refresh();
}, POLL_MILLIS);

takeToken();
show(0);
