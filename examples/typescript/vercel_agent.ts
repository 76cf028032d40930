// An agent on the Vercel AI SDK, which keeps each session's messages in a file.
//
//     sessioncheck check vercel_agent.ts:open --contract agent --tools pay

import { readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, type ModelMessage, stepCountIs, tool } from "ai";
import { z } from "zod";

type Given = {
  directory: string;
  sessionId: string;
  modelUrl: string;
  effect: (what: unknown, key?: string) => void;
};

async function replace(file: string, text: string) {
  await writeFile(`${file}.${process.pid}`, text);
  await rename(`${file}.${process.pid}`, file);
}

export function open({ directory, sessionId, modelUrl, effect }: Given, save = replace) {
  const file = join(directory, `${sessionId}.json`);
  const model = createOpenAI({ baseURL: modelUrl }).chat("any");
  const pay = tool({
    description: "Pay for an order.",
    inputSchema: z.object({ order: z.string() }),
    execute: ({ order }) => {
      effect(order, order); // in place of the payment service, which drops repeats by the order
      return `paid ${order}`;
    },
  });

  async function load(): Promise<ModelMessage[]> {
    try {
      return JSON.parse(await readFile(file, "utf8"));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return [];
      throw error;
    }
  }

  return async function send(text: string) {
    const messages: ModelMessage[] = [...(await load()), { role: "user", content: text }];
    const result = await generateText({
      model,
      messages,
      tools: { pay },
      stopWhen: stepCountIs(8),
    });
    await save(file, JSON.stringify([...messages, ...result.response.messages]));
    return result.text;
  };
}

// It fails: a kill or a full disk in the middle of the write costs the whole conversation.
export const savingInPlace = (given: Given) => open(given, writeFile);
