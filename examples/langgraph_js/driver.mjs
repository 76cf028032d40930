#!/usr/bin/env node
// A driver for LangGraph.js's own MemorySaver. To check it, run `npm install` in this folder, then:
//
//     sessioncheck check "exec:node examples/langgraph_js/driver.mjs" --contract langgraph --volatile
//
// For a saver of your own, change `open`.

import readline from "node:readline";
import { MemorySaver } from "@langchain/langgraph-checkpoint";

const open = (directory) => new MemorySaver();

const asJson = (tuple) =>
  tuple && { ...tuple, parent_config: tuple.parentConfig, pending_writes: tuple.pendingWrites };

let saver;
const methods = {
  hello: () => ({
    protocol: 1,
    contract: "langgraph",
    numbers: "double",
    methods: ["delete_thread", "get_delta_channel_history"],
  }),
  open: ({ directory }) => void (saver = open(directory)),
  close: () => void (saver = undefined),
  get_next_version: ({ current }) => saver.getNextVersion(current ?? undefined),
  put: (p) => saver.put(p.config, p.checkpoint, p.metadata, p.new_versions),
  put_writes: (p) => saver.putWrites(p.config, p.writes, p.task_id, p.task_path),
  get_tuple: async ({ config }) => asJson(await saver.getTuple(config)),
  delete_thread: ({ thread_id }) => saver.deleteThread(thread_id),
  get_delta_channel_history: (params) => saver.getDeltaChannelHistory(params),
  async list({ config, ...options }) {
    const tuples = [];
    for await (const tuple of saver.list(config ?? {}, options)) tuples.push(asJson(tuple));
    return tuples;
  },
};

for await (const line of readline.createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  try {
    console.log(JSON.stringify({ id, result: (await methods[method](params)) ?? null }));
  } catch (error) {
    console.log(JSON.stringify({ id, error: { kind: "failed", message: error.message } }));
  }
}
