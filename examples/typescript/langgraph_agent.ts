// A LangGraph.js agent, on SQLite or, with --server postgres, on PostgreSQL.
//
//     sessioncheck check langgraph_agent.ts:open --contract agent --tools pay

import { basename, join } from "node:path";
import { type ToolRunnableConfig, tool } from "@langchain/core/tools";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { ChatOpenAI } from "@langchain/openai";
import { z } from "zod";

type Given = {
  directory: string;
  sessionId: string;
  modelUrl: string;
  effect: (what: unknown, key?: string) => void;
  url?: string;
};

async function saverIn({ directory, url }: Given) {
  if (!url) return SqliteSaver.fromConnString(join(directory, "db"));
  const saver = PostgresSaver.fromConnString(url, { schema: basename(directory) });
  await saver.setup();
  return saver;
}

export async function open(given: Given) {
  const pay = tool(
    ({ order }, { toolCall }: ToolRunnableConfig) => {
      given.effect(order, toolCall?.id); // in place of the payment service
      return `paid ${order}`;
    },
    { name: "pay", description: "Pay for an order.", schema: z.object({ order: z.string() }) },
  );
  const llm = new ChatOpenAI({ model: "any", configuration: { baseURL: given.modelUrl } });
  const graph = createReactAgent({ llm, tools: [pay], checkpointer: await saverIn(given) });
  // With "sync", a call's id is stored before its tool runs.
  const config = { configurable: { thread_id: given.sessionId }, durability: "sync" as const };

  async function run(text: string | null) {
    const update = text === null ? null : { messages: [{ role: "user", content: text }] };
    return (await graph.invoke(update, config)).messages.at(-1)?.text;
  }

  async function resume() {
    return (await graph.getState(config)).tasks.length ? run(null) : null;
  }

  async function send(text: string) {
    await resume(); // or a call that a kill left unanswered is refused in every later request
    return run(text);
  }

  return { send, resume, run };
}

// It fails: it takes a new message without finishing a broken turn.
export async function asItComes(given: Given) {
  return (await open(given)).run;
}
