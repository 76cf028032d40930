// Model-written variations on the frameworks' own stores.

import { InMemorySessionStore } from "@anthropic-ai/claude-agent-sdk";
import { MemorySaver } from "@langchain/langgraph-checkpoint";

function saverWith(dump: (value: unknown) => unknown) {
  const { serde } = new MemorySaver();
  return new MemorySaver({
    dumpsTyped: async (value) => serde.dumpsTyped([await dump(value)]),
    loadsTyped: async (type, data) => (await serde.loadsTyped(type, data))[0],
  });
}

function refuseBigInts(value: unknown) {
  JSON.stringify(value);
  return value;
}

/** It wraps each value, so that bytes are JSON too, and turns down what would cost a checkpoint. */
export const careful = () => saverWith(refuseBigInts);

export const throughJson = () => saverWith((value) => JSON.parse(JSON.stringify(value ?? null)));

export const throughStructuredClone = () => saverWith((v) => structuredClone(refuseBigInts(v)));

export function losesParallelWrites() {
  const saver = careful();
  saver.putWrites = async (...given: Parameters<MemorySaver["putWrites"]>) => {
    const own = careful();
    own.writes = structuredClone(saver.writes);
    await own.putWrites(...given);
    saver.writes = own.writes;
  };
  return saver;
}

export function forgetsTitles() {
  const store = new InMemorySessionStore();
  const list = store.listSessionSummaries.bind(store);
  store.listSessionSummaries = async (project) =>
    (await list(project)).map(({ data: { customTitle, ...data }, ...row }) => ({ ...row, data }));
  return store;
}
