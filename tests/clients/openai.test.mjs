// Flows as models, through OpenAI's own client. tests/cli/serve/clients.rs starts the server.

import assert from "node:assert/strict";
import { test } from "node:test";
import OpenAI from "openai";

const baseURL = `${process.env.REDRAFT_URL}v1`;
const client = new OpenAI({ baseURL, apiKey: process.env.REDRAFT_TOKEN });
/** @type {OpenAI.ChatCompletionMessageParam[]} */
const messages = [{ role: "user", content: "We ship on Monday." }];

test("each flow is a model", async () => {
  const names = (await client.models.list()).data.map((model) => model.id);
  assert.deepEqual(names, ["gated", "slack-message"]);
  assert.equal((await client.models.retrieve("gated")).id, "gated");
});

test("a completion is the run's output, with its usage", async () => {
  const completion = await client.chat.completions.create({ model: "slack-message", messages });
  assert.equal(completion.choices[0].message.content, "This is draft 2.");
  assert.equal(completion.usage?.total_tokens, 480);
});

test("so is a streamed one", async () => {
  const request = { model: "slack-message", messages, stream_options: { include_usage: true } };
  const completion = await client.chat.completions.stream(request).finalChatCompletion();
  assert.equal(completion.choices[0].message.content, "This is draft 4.");
  assert.equal(completion.choices[0].finish_reason, "stop");
  assert.equal(completion.usage?.total_tokens, 480);
});

test("a loop that runs out throws, and the client does not pay for it again", async () => {
  const request = { model: "gated", messages };
  await assert.rejects(client.chat.completions.create(request), { code: "not_completed" });
  const streamed = client.chat.completions.stream(request).finalChatCompletion();
  await assert.rejects(streamed, /escalated \(loop_limit\)/);

  /** @type {unknown[]} */
  const runs = await client.get("/runs?flow=gated");
  assert.equal(runs.length, 2);
});

test("a wrong key and a wrong model are the client's own errors", async () => {
  const stranger = new OpenAI({ baseURL, apiKey: "wrong" });
  await assert.rejects(stranger.models.list(), OpenAI.AuthenticationError);
  const request = { model: "gpt-4o", messages };
  await assert.rejects(client.chat.completions.create(request), OpenAI.NotFoundError);
});
