// The stores that come with the SDKs of OpenAI and Claude.
//
//     sessioncheck check sessions.ts:openai --contract openai --volatile

import { InMemorySessionStore } from "@anthropic-ai/claude-agent-sdk";
import { MemorySession } from "@openai/agents-core";

export const openai = ({ sessionId }: { sessionId: string }) => new MemorySession({ sessionId });

export const claude = () => new InMemorySessionStore();
