// The web pages in real Chromium. crates/server/tests/pages/browser.rs serves them and runs this.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const { REDRAFT_URL: url = "", REDRAFT_TOKEN: token = "", CHROMIUM } = process.env;
const { origin } = new URL(url);
const browser = await chromium.launch({
  executablePath: CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

/** @param {string} path @param {object} [body] */
async function api(path, body) {
  const method = body ? "POST" : "GET";
  const headers = { authorization: `Bearer ${token}` };
  const response = await fetch(`${url}/v1/${path}`, {
    method,
    headers,
    body: JSON.stringify(body),
  });
  assert.ok(response.ok, `${path}: ${response.status}`);
  return response.json();
}

/** @param {string} flow @param {string} request */
const run = (flow, request) => api(`flows/${flow}/runs?wait=true`, { inputs: { request } });

/**
 * A test in a fresh profile, which also fails on a request to another origin, a breach of the
 * policy, a script error or a cookie.
 * @param {string} name @param {(page: Page) => Promise<void>} story
 */
function scenario(name, story) {
  test(name, async () => {
    const context = await browser.newContext();
    const page = await context.newPage();
    /** @type {string[]} */
    const faults = [];
    const isOwn = (/** @type {string} */ it) => it.startsWith(url) || it.startsWith("blob:");
    page.on("request", (it) => isOwn(it.url()) || faults.push(it.url()));
    page.on("console", (it) => /Content.Security.Policy/.test(it.text()) && faults.push(it.text()));
    page.on("pageerror", (it) => faults.push(it.message));
    await story(page);
    assert.deepEqual([...faults, ...(await context.cookies())], []);
    await context.close();
  });
}

/** @param {Page} page @param {string} path */
const open = (page, path) => page.goto(`${url}${path}#token=${token}`);
/** @param {Page} page @param {string} word */
const standing = (page, word) =>
  page.locator(".standing").getByText(word, { exact: true }).waitFor();
/** @param {Page} page @param {string} title */
const item = (page, title) =>
  page.locator("article", { has: page.getByRole("link", { name: title }) });

/** Reaches a control with Tab alone, and presses Enter. @param {Page} page @param {string} text */
async function press(page, text) {
  await page.getByText(text, { exact: true }).first().waitFor();
  for (let tabs = 0; tabs < 40; tabs += 1) {
    await page.keyboard.press("Tab");
    const focused = await page.evaluate(() => document.activeElement?.textContent);
    if (focused === text) return page.keyboard.press("Enter");
  }
  assert.fail(`the keyboard does not reach ${text}`);
}

scenario("the token is asked for, kept out of the address, and forgotten", async (page) => {
  await page.goto(`${url}/flows/signed`);
  await page.getByLabel("Token").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("The server refused that token.").waitFor();
  await open(page, "/flows/signed");
  await page.getByRole("heading", { name: "signed" }).waitFor();
  assert.equal(page.url(), `${url}/flows/signed`);

  await page.getByRole("link", { name: "Inbox" }).click();
  await page.getByText("Nothing needs you").waitFor();
  await page.reload();
  await page.getByText("Nothing needs you").waitFor();
  await page.goBack();
  await page.getByRole("heading", { name: "signed" }).waitFor();
  await page.getByText("Sign out").click();
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "signed" }).waitFor();
});

scenario("a run is started from its form, and watched to its end", async (page) => {
  await open(page, "");
  await press(page, "reviewed");
  await page.getByLabel("Rounds").fill("9");
  await press(page, "Start run");
  await page.locator(".field", { hasText: "Rounds" }).getByText("maximum of 3").waitFor();
  await page.locator(".field", { hasText: "Request" }).getByText("is required").waitFor();
  await page.keyboard.type("A held-back <i>essay</i>");
  await page.getByLabel("Rounds").fill("2");
  await page.keyboard.press("Enter");

  await page.locator("[data-stream]").getByText("The <b>first</b> words").waitFor();
  await page.locator('[data-step="write"][data-progress="current"]').waitFor();
  await fetch(`${origin}/release`, { method: "POST" });
  await standing(page, "Approved");
  await page.locator(".draft").getByText("<img src=x onerror=alert(1)>").waitFor();
  assert.equal(await page.locator(".node[data-progress=done]").count(), 2);
});

scenario("a run is cancelled, and resumed", async (page) => {
  const { id } = await api("flows/reviewed/runs?stream=true", { inputs: { request: "held-back" } });
  await open(page, `/runs/${id}`);
  await press(page, "Cancel run");
  await standing(page, "Cancelled");
  await fetch(`${origin}/release`, { method: "POST" });
  await press(page, "Resume");
  await standing(page, "Approved");
});

scenario("a draft is rejected and the next one edited, by keyboard alone", async (page) => {
  const { id } = await run("signed", "A notice");
  await open(page, `/runs/${id}`);
  await press(page, "Reject");
  await press(page, "Send back");
  await page.getByText("a rejection must say what is wrong").waitFor();
  await page.keyboard.type("Shorter, please.");
  await press(page, "Send back");
  await page.getByRole("heading", { name: "Draft 2" }).waitFor();
  await page.locator(".verdicts").getByText("Shorter, please.").waitFor();

  await press(page, "Edit");
  for (const key of ["Tab", "ControlOrMeta+A"]) await page.keyboard.press(key);
  await page.keyboard.type("Closed on Monday.");
  await press(page, "Approve with these edits");
  await standing(page, "Approved");
  assert.equal((await api(`runs/${id}`)).output, "Closed on Monday.");
});

scenario("the inbox approves, edits fields, resumes, and gives rounds and budget", async (page) => {
  const runs = [
    await run("signed", "To approve"),
    await run("structured", "To edit"),
    await run("reviewed", "A flaky one"),
    await run("thrifty", "Too dear"),
  ];
  const hopeless = await run("reviewed", "A hopeless one");
  await page.setViewportSize({ width: 360, height: 740 });
  await open(page, "/inbox");
  await item(page, "To approve").getByRole("button", { name: "Approve", exact: true }).click();
  await item(page, "To edit").locator("summary", { hasText: "Edit" }).click();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await item(page, "To edit").getByLabel("Tags").fill("sea\nmoon\n");
  await item(page, "To edit").getByLabel("Words").fill("12");
  await page.keyboard.press("Enter");
  await item(page, "A flaky one").getByRole("button", { name: "Resume" }).click();
  await item(page, "Too dear").getByRole("button", { name: "Raise budget" }).click();
  await page.getByText("That changed nothing").waitFor();
  await item(page, "Too dear").getByLabel("Calls").fill("5");
  await page.keyboard.press("Enter");
  for (const { id } of runs) {
    await page.goto(`${url}/runs/${id}`);
    await standing(page, "Approved");
  }
  assert.deepEqual((await api(`runs/${runs[1].id}`)).output, {
    title: "Tides",
    words: 12,
    tags: ["sea", "moon"],
  });

  await page.goto(`${url}/runs/${hopeless.id}`);
  await press(page, "Give more rounds");
  await page.getByRole("heading", { name: "Draft 4" }).waitFor();
  await standing(page, "Escalated");
  await press(page, "Dismiss");
  await standing(page, "Cancelled");
});

scenario("a live update keeps what is being typed, even if its question is gone", async (page) => {
  const { id, questions } = await run("signed", "Being answered");
  await open(page, "/inbox");
  await item(page, "Being answered").locator("summary", { hasText: "Reject" }).click();
  const note = item(page, "Being answered").getByLabel("What should change?");
  await note.fill("Half a");
  await run("signed", "A newcomer");
  await item(page, "A newcomer").waitFor();
  await page.keyboard.type(" thought");
  await api(`runs/${id}/resume?wait=true`, { question: questions[0].id, approve: true });
  await page.locator(".outdated").waitFor();
  assert.equal(await note.inputValue(), "Half a thought");
});

scenario("answering one question of a run keeps what was typed for another", async (page) => {
  const { id } = await run("each", "Two at once");
  await open(page, `/runs/${id}`);
  const [one, two] = ["one?", "two?"].map((hasText) => page.locator(".question", { hasText }));
  await two.locator("summary", { hasText: "Edit" }).click();
  await two.getByLabel("Edit").fill("Dos.");
  await one.getByRole("button", { name: "Approve", exact: true }).click();
  await one.waitFor({ state: "detached" });
  await standing(page, "Waiting");
  await two.getByRole("button", { name: "Approve with these edits" }).click();
  await standing(page, "Approved");
  assert.equal((await api(`runs/${id}`)).output[1], "Dos.");
});

scenario("a page from another origin can neither start nor read a run", async (page) => {
  const { id } = await run("signed", "Private");
  await open(page, `/runs/${id}`);
  await standing(page, "Waiting");
  const before = (await api("runs")).length;

  const server = createServer((_, response) =>
    response.setHeader("content-type", "text/html").end(),
  );
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const other = await page.context().newPage();
  await other.goto(`http://127.0.0.1:${/** @type {{port: number}} */ (server.address()).port}`);
  const outcomes = await other.evaluate(
    async ([url, id]) => {
      const frame = Object.assign(document.createElement("iframe"), { src: `${url}/runs/${id}` });
      await new Promise((loaded) =>
        document.body.appendChild(frame).addEventListener("load", loaded),
      );
      const body = JSON.stringify({ inputs: { request: "Forged" } });
      const credentials = "include";
      const start = `${url}/v1/flows/signed/runs`;
      await fetch(start, { method: "POST", mode: "no-cors", credentials, body }).catch(() => {});
      const reads = [`v1/runs/${id}`, `v1/runs/${id}/events`, `runs/${id}`];
      const settled = await Promise.allSettled(
        reads.map((it) => fetch(`${url}/${it}`, { credentials })),
      );
      return [...settled.map(({ status }) => status), localStorage.length];
    },
    [url, id],
  );
  assert.deepEqual(outcomes, ["rejected", "rejected", "rejected", 0]);
  assert.equal(await other.frames()[1].locator("#page").count(), 0);
  assert.equal((await api("runs")).length, before);
  server.closeAllConnections();
});

scenario("an image is fetched once, however often its page is", async (page) => {
  const { id } = await run("drawn", "A tide");
  let fetches = 0;
  page.on("request", (it) => (fetches += Number(it.url().includes("/images/"))));
  await open(page, `/runs/${id}`);
  await page.locator("img.picture[src^='blob:']").waitFor();
  await page.getByRole("button", { name: "Approve", exact: true }).click();
  await standing(page, "Approved");
  assert.equal(await page.locator("img.picture[src^='blob:']").count(), 1);
  assert.equal(fetches, 1);
});
