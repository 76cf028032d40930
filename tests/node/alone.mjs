// The findings on the frameworks' own stores, shown without the checker, and with real graphs.
// The arguments are "memory", "sqlite", "claude", or "postgres" and a URL.

import assert from "node:assert/strict";
import { InMemorySessionStore } from "@anthropic-ai/claude-agent-sdk";
import { Annotation, MemorySaver, START, StateGraph } from "@langchain/langgraph";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";

const BYTES = new Uint8Array([0, 255, 128]);
const State = Annotation.Root({ value: Annotation() });

/** One node stores the value. Another beside it may fail, which leaves that write pending. */
async function stateAfter(checkpointer, value, { fails = false } = {}) {
  const config = { configurable: { thread_id: crypto.randomUUID() } };
  const graph = new StateGraph(State)
    .addNode("store", () => ({ value }))
    .addNode("other", async () => {
      await new Promise(setImmediate);
      if (fails) throw new RangeError("it fails");
      return {};
    })
    .addEdge(START, "store")
    .addEdge(START, "other")
    .compile({ checkpointer });
  const run = graph.invoke({ value: "before" }, config);
  await (fails ? assert.rejects(run, RangeError) : run);
  return (await graph.getState(config)).values.value;
}

const CHECKS = {
  async memory() {
    const saver = new MemorySaver();
    assert.deepEqual(await stateAfter(saver, { text: "kept", n: 1 }), { text: "kept", n: 1 });
    await assert.rejects(stateAfter(saver, { text: "kept", n: 1n }), TypeError);
    await assert.rejects(stateAfter(saver, BYTES, { fails: true }), SyntaxError);
  },
  async sqlite() {
    const saver = SqliteSaver.fromConnString(":memory:");
    await assert.rejects(saver.deleteThread("t"), /no such table/);
    await assert.rejects(stateAfter(saver, { text: "kept", n: 1n }), TypeError);
    assert.deepEqual(await stateAfter(saver, BYTES), BYTES);
    const replaced = new TextEncoder().encode("\0\ufffd\ufffd");
    assert.deepEqual(await stateAfter(saver, BYTES, { fails: true }), replaced);
  },
  async postgres(url) {
    const saver = PostgresSaver.fromConnString(url);
    await saver.setup();
    assert.match(await stateAfter(saver, { text: "kept", n: 1n }), /^\[unable to serialize/);
    await saver.end();
  },
  async claude() {
    const store = new InMemorySessionStore();
    await store.append({ projectKey: "a/b", sessionId: "s1" }, [{ type: "user" }]);
    const [ofAnotherProject] = await store.listSessionSummaries("a");
    assert.equal(ofAnotherProject.sessionId, "s1");
  },
};

await CHECKS[process.argv[2]](process.argv[3]);
