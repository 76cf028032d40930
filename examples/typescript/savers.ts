// LangGraph.js's own savers.
//
//     sessioncheck check savers.ts:sqlite --contract langgraph

import { basename, join } from "node:path";
import { MemorySaver } from "@langchain/langgraph-checkpoint";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";

// It needs --volatile.
export const memory = () => new MemorySaver();

export function sqlite({ directory }: { directory: string }) {
  const saver = SqliteSaver.fromConnString(join(directory, "saver.db"));
  return Object.assign(saver, { close: () => saver.db.close() });
}

// It needs --server postgres.
export async function postgres({ directory, url }: { directory: string; url: string }) {
  const saver = PostgresSaver.fromConnString(url, { schema: basename(directory) });
  await saver.setup();
  return saver;
}
