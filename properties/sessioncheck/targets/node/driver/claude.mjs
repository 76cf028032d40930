// A `SessionStore` of the Claude Agent SDK.

import { isDeepStrictEqual } from "node:util";
import { fromJson, toJson } from "./values.mjs";

export const REQUIRED = ["append", "load"];

export const OPTIONAL = {
  delete: "delete",
  list_subkeys: "listSubkeys",
  list_sessions: "listSessions",
  list_session_summaries: "listSessionSummaries",
};

/** @param {import("./project.mjs").Project} project */
export async function load(project) {
  const fold = (await project.import("@anthropic-ai/claude-agent-sdk"))?.foldSessionSummary;
  /** @type {import("./stores.mjs").Calls} */
  const calls = {
    append: async (store, { key, entries }) =>
      void (await store.append(keyOf(key), fromJson(entries))),
    load: async (store, { key }) => toJson(await store.load(keyOf(key))),
    delete: async (store, { key }) => void (await store.delete(keyOf(key))),
    list_subkeys: async (store, { key }) => toJson(await store.listSubkeys(keyOf(key))),
    list_sessions: async (store, { project_key }) =>
      (await store.listSessions(project_key)).map(rowOf),
    async list_session_summaries(store, { project_key }) {
      const rows = [];
      for (const row of await store.listSessionSummaries(project_key)) {
        rows.push({ ...rowOf(row), data: await misfolded(store, project_key, row, fold) });
      }
      return rows;
    },
  };
  return { calls, says: { folds: fold !== undefined } };
}

/** @param {any} key */
function keyOf({ project_key, session_id, ...subpath }) {
  return { projectKey: project_key, sessionId: session_id, ...subpath };
}

/** @param {any} row */
function rowOf({ sessionId, mtime }) {
  return { session_id: sessionId ?? null, mtime: toJson(mtime) ?? null };
}

/**
 * The fields in which a summary is not the SDK's fold of the entries that the store loads.
 * @param {any} store @param {string} projectKey @param {any} summary @param {any} fold
 */
export async function misfolded(store, projectKey, { sessionId, data }, fold) {
  const key = { projectKey, sessionId };
  const stored = toJson(data ?? {});
  const folded = toJson(fold(undefined, key, (await store.load(key)) ?? []).data);
  const wrong = Object.keys({ ...folded, ...stored })
    .filter((name) => !isDeepStrictEqual(folded[name], stored[name]))
    .map((name) => [name, { folded: folded[name], stored: stored[name] }]);
  return Object.fromEntries(wrong);
}
