// Imported flows, through Flowise's own SDK. tests/cli/serve/clients.rs starts the server.

import assert from "node:assert/strict";
import { test } from "node:test";
import sdk from "flowise-sdk";

const { FlowiseClient } = sdk;
const baseUrl = process.env.REDRAFT_URL?.replace(/\/$/, "");
const client = new FlowiseClient({ baseUrl, apiKey: process.env.REDRAFT_TOKEN });
const chat = { chatflowId: "6f1c0b52-7a0e-4d53-9c61-0d4a5b1e2f70", question: "We ship on Monday." };

/**
 * @param {AsyncIterable<{ event: string, data: unknown }>} stream
 * @returns {Promise<Record<string, unknown>>} The last data of each event.
 */
async function lastOfEach(stream) {
  /** @type {Record<string, unknown>} */
  const events = {};
  for await (const { event, data } of stream) events[event] = data;
  return events;
}

test("a flow answers to its old id, whole and streamed", async () => {
  const whole = await client.createPrediction(chat);
  assert.equal(whole.text, "This is draft 1.");

  const stream = await client.createPrediction({ ...chat, chatId: whole.chatId, streaming: true });
  const { token, agentFlowEvent, end } = await lastOfEach(stream);
  assert.deepEqual([token, agentFlowEvent, end], ["This is draft 2.", "FINISHED", "[DONE]"]);
});

test("a person's answer goes on with the conversation's run", async () => {
  const asked = await client.createPrediction({ ...chat, chatflowId: "signed" });
  assert.equal(asked.text, "This is draft 3.\n\nSend it?");

  const humanInput = { type: "proceed", startNodeId: asked.action.data.nodeId };
  const answer = { chatflowId: "signed", question: "Proceed", chatId: asked.chatId, humanInput };
  assert.equal((await client.createPrediction(answer)).text, "This is draft 3.");
});

test("a loop that runs out gives an error, and no text", async () => {
  const whole = await client.createPrediction({ ...chat, chatflowId: "gated" });
  assert.deepEqual([whole.success, whole.statusCode, whole.text], [false, 422, undefined]);

  const stream = await client.createPrediction({ ...chat, chatflowId: "gated", streaming: true });
  const { token, error } = await lastOfEach(stream);
  assert.equal(token, undefined);
  assert.match(String(error), /escalated \(loop_limit\)/);
});

test("a wrong key is refused", async () => {
  const stranger = new FlowiseClient({ baseUrl, apiKey: "wrong" });
  assert.equal((await stranger.createPrediction(chat)).statusCode, 401);
  const stream = await stranger.createPrediction({ ...chat, streaming: true });
  await assert.rejects(lastOfEach(stream), /401/);
});
