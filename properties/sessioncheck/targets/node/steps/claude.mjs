// The steps of the contract `claude`, for scripts.

import { misfolded } from "../driver/claude.mjs";
import { fromProject } from "./common.mjs";

/** @param {any} step */
function sessionKey({ project, session, subpath }) {
  return { projectKey: project, sessionId: session, ...(subpath && { subpath }) };
}

/** @param {any} store @param {any} step */
export async function append(store, step) {
  await store.append(sessionKey(step), step.entries);
}

/** @param {any} store @param {any} step */
export async function appendTogether(store, step) {
  await Promise.all(
    step.batches.map((/** @type {any} */ batch) => store.append(sessionKey(step), batch)),
  );
}

/** @param {any} store @param {any} step */
export function load(store, step) {
  return store.load(sessionKey(step));
}

/** @param {any} store @param {any} step */
export async function delete_(store, step) {
  await store.delete(sessionKey(step));
}

/** @param {any} store @param {any} step */
export async function listSubkeys(store, step) {
  return (await store.listSubkeys(sessionKey(step))).toSorted();
}

/** @param {any} store @param {any} step */
export async function listSessions(store, { project }) {
  return (await store.listSessions(project)).map((/** @type {any} */ row) => row.sessionId).sort();
}

/** @param {any} store @param {any} step */
export async function listSessionSummaries(store, { project }) {
  const { foldSessionSummary } = await fromProject("@anthropic-ai/claude-agent-sdk");
  const rows = [];
  for (const row of await store.listSessionSummaries(project)) {
    rows.push([row.sessionId, await misfolded(store, project, row, foldSessionSummary)]);
  }
  return rows.sort(([one], [other]) => (one < other ? -1 : 1));
}
