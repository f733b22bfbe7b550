// The chat stream, read as `useChat` reads it. tests/cli/serve/clients.rs starts the server.

import assert from "node:assert/strict";
import { test } from "node:test";
import { DefaultChatTransport, readUIMessageStream } from "ai";

/**
 * @typedef {{ round: number, text: string, done: boolean }} Draft
 * @typedef {{ round: number, feedback: string }} Feedback
 * @typedef {{ run: { status: string } }} Metadata
 * @typedef {import("ai").UIMessage<Metadata, { draft: Draft, feedback: Feedback }>} Message
 */

/**
 * Every state of the assistant's message, and the errors on the way.
 * @param {string} flow
 * @param {Record<string, unknown>} inputs
 * @returns {Promise<{ states: Message[], errors: unknown[] }>}
 */
async function chat(flow, inputs) {
  const transport = new DefaultChatTransport({
    api: `${process.env.REDRAFT_URL}v1/flows/${flow}/chat`,
    headers: { Authorization: `Bearer ${process.env.REDRAFT_TOKEN}` },
    body: { inputs },
  });
  const stream = await transport.sendMessages({
    chatId: "chat",
    trigger: "submit-message",
    messageId: undefined,
    abortSignal: undefined,
    messages: [
      { id: "first", role: "user", parts: [{ type: "text", text: "We ship on Monday." }] },
    ],
  });
  /** @type {Message[]} */
  const states = [];
  /** @type {unknown[]} */
  const errors = [];
  const onError = (/** @type {unknown} */ error) => errors.push(error);
  for await (const state of readUIMessageStream({ stream, onError })) {
    states.push(/** @type {Message} */ (state));
  }
  return { states, errors };
}

/** @param {Message["parts"][number]} part */
function summary(part) {
  switch (part.type) {
    case "data-draft":
      return `draft ${part.data.round}${part.data.done ? "" : "…"}: ${part.data.text}`;
    case "data-feedback":
      return `feedback ${part.data.round}: ${part.data.feedback}`;
    case "text":
      return `text, ${part.state}: ${part.text}`;
    default:
      return part.type;
  }
}

test("the caller sets the rounds, and sees each draft, its feedback and the answer", async () => {
  const { states, errors } = await chat("slack-message", { rounds: 3 });
  assert.deepEqual(errors, []);
  assert.match(summary(states.flatMap((state) => state.parts)[0]), /^draft 1…: This/);
  assert.deepEqual(states.at(-1)?.parts.map(summary), [
    ...[1, 2, 3].flatMap((round) => [
      `draft ${round}: This is draft ${round}.`,
      `feedback ${round}: Mend draft ${round}.`,
    ]),
    "text, done: This is draft 3.",
  ]);
  assert.equal(states.at(-1)?.metadata?.run.status, "completed");
});

test("a loop that runs out is an error, with its drafts and no text", async () => {
  const { states, errors } = await chat("gated", {});
  assert.match(String(errors), /escalated \(loop_limit\)/);
  const types = states.at(-1)?.parts.map((part) => part.type);
  assert.deepEqual(types, ["data-draft", "data-feedback", "data-draft", "data-feedback"]);
  assert.equal(states.at(-1)?.metadata?.run.status, "escalated");
});

test("a bad input is refused by name", async () => {
  await assert.rejects(chat("slack-message", { rounds: 99 }), /inputs\.rounds/);
});
