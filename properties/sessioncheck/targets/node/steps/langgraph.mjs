// The steps of the contract `langgraph`, for scripts. They follow contracts/langgraph/native.py.

import { storeLossy } from "../driver/langgraph.mjs";
import { fromProject } from "./common.mjs";

/** The short id for each real one. */
const SHORT = new Map();

/**
 * A UUID of version 6 for "c1" or "c1.0", in their order.
 * @param {string} short
 */
function checkpointId(short) {
  const [first, second = -1] = short.slice(1).split(".").map(Number);
  const hex = (139680288000000000n + BigInt(first * 200000 + second + 1) * 10n).toString(16);
  const tail = [...hex.slice(3)].reverse().join("");
  const id = `${hex.slice(0, 8)}-${hex.slice(8, 12)}-6${hex.slice(12)}-8000-${tail}`;
  SHORT.set(id, short);
  return id;
}

/** @param {string} thread_id @param {string | null} [ns] @param {string | null} [id] */
function config(thread_id, ns, id) {
  const checkpoint = id && { checkpoint_id: checkpointId(id) };
  return { configurable: { thread_id, ...(ns != null && { checkpoint_ns: ns }), ...checkpoint } };
}

/** @param {any} link */
function idIn(link) {
  return SHORT.get(link?.configurable.checkpoint_id) ?? null;
}

/** @param {object} object @param {(value: any) => any} change */
function mapped(object, change) {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
}

/** @param {any} one @param {any} other */
function ascending(one, other) {
  return Number(one > other) - Number(one < other);
}

/** @param {any[]} writes */
function shownWrites(writes) {
  return writes.map(([task, ...write]) => [Number.parseInt(task.slice(-12), 16), ...write]);
}

/**
 * A checkpoint tuple with short ids, and with each version as its rank.
 * @param {any} tuple
 */
function shown({ config: where, checkpoint, metadata, parentConfig, pendingWrites = [] }) {
  const { channel_values, channel_versions, versions_seen, ts } = checkpoint;
  const all = [channel_versions, ...Object.values(versions_seen)].flatMap(Object.values);
  const versions = [...new Set(all)].sort(ascending);
  const ranks = (/** @type {any} */ of) => mapped(of, (version) => versions.indexOf(version) + 1);
  return {
    thread: where.configurable.thread_id,
    ns: where.configurable.checkpoint_ns ?? "",
    id: SHORT.get(checkpoint.id),
    parent: idIn(parentConfig),
    channel_values,
    channel_versions: ranks(channel_versions),
    versions_seen: mapped(versions_seen, ranks),
    metadata: { ...metadata, parents: mapped(metadata.parents ?? {}, (id) => SHORT.get(id)) },
    pending_writes: shownWrites(pendingWrites),
    ...(ts < "2025-06" && { ts: "earlier" }),
  };
}

/**
 * Reads a checkpoint and puts its child, as a graph does. An id that is there is sent again.
 * @param {any} saver @param {any} step
 */
export async function put(saver, { thread, ns = "", id, values, emptied = [], ...step }) {
  const isSent = [...SHORT.values()].includes(id);
  const real = checkpointId(id);
  let base = await saver.getTuple(config(thread, ns));
  const isNewest = !base || base.checkpoint.id < real;
  const known = (isSent || !isNewest) && (await saver.getTuple(config(thread, ns, id)));
  if (known) {
    const [{ checkpoint, metadata }, parent] = [known, idIn(known.parentConfig)];
    const where = config(thread, ns, parent);
    const answer = await saver.put(where, checkpoint, metadata, checkpoint.channel_versions);
    return { id: idIn(answer), parent };
  }
  if (!isNewest) {
    base = undefined;
    for await (const each of saver.list(config(thread, ns))) {
      if (each.checkpoint.id < real && !(each.checkpoint.id < base?.checkpoint.id)) base = each;
    }
  }
  const isFork = step.parent && checkpointId(step.parent) < real;
  const named = isFork && (await saver.getTuple(config(thread, ns, step.parent)));
  base = named || base;
  const old = base?.checkpoint ?? { channel_values: {}, channel_versions: {} };
  const version = saver.getNextVersion(Object.values(old.channel_versions).sort(ascending).at(-1));
  const newVersions = Object.fromEntries(
    [...Object.keys(values), ...emptied].map((name) => [name, version]),
  );
  const inherited = Object.entries(old.channel_values).filter(([name]) => !emptied.includes(name));
  const since = Number.parseInt(id.slice(1), 10) * (step.ts === "earlier" ? -200 : 200);
  const checkpoint = {
    v: 4,
    id: real,
    ts: new Date(Date.UTC(2025, 5) + since).toISOString(),
    channel_values: { ...Object.fromEntries(inherited), ...values },
    channel_versions: { ...old.channel_versions, ...newVersions },
    versions_seen: { __input__: {}, agent: { ...old.channel_versions } },
  };
  const metadata = {
    source: step.source ?? (named ? "fork" : base ? "loop" : "input"),
    step: base ? base.metadata.step + 1 : -1,
    parents: mapped(step.parents ?? {}, checkpointId),
    ...step.metadata,
  };
  const parent = SHORT.get(old.id) ?? null;
  const answer = await saver.put(config(thread, ns, parent), checkpoint, metadata, newVersions);
  return { id: idIn(answer), parent };
}

/** @param {any} saver @param {any} step */
export async function putWrites(saver, { thread, ns = "", id, task, writes, path = "" }) {
  const taskId = `00000000-0000-0000-0000-${task.toString(16).padStart(12, "0")}`;
  const pairs = writes.map((/** @type {any} */ write) => [write.channel, write.value]);
  if (pairs.length) await saver.putWrites(config(thread, ns, id), pairs, taskId, path);
}

/** @param {any} saver @param {any} step */
export async function getTuple(saver, { thread, ns, id }) {
  const tuple = await saver.getTuple(config(thread, ns ?? (id && ""), id));
  return tuple && shown(tuple);
}

/** @param {any} saver @param {any} step */
export async function listCheckpoints(
  saver,
  { thread, ns = "", id, filter, before, limit, bare_before } = {},
) {
  const where = thread === undefined ? { configurable: {} } : config(thread, ns, id);
  const bare = before && { configurable: { checkpoint_id: checkpointId(before) } };
  const bound = before && !bare_before ? config(thread, ns ?? "", before) : bare;
  const tuples = [];
  for await (const each of saver.list(where, { filter, before: bound, limit }))
    tuples.push(shown(each));
  return tuples.sort((a, b) => ascending(a.thread, b.thread) || ascending(a.ns, b.ns));
}

/** @param {any} saver @param {any} step */
export function listAll(saver, step) {
  return listCheckpoints(saver, step);
}

/** @param {any} saver @param {any} step */
export async function getDeltaChannelHistory(saver, { thread, ns = "", id, channels }) {
  const found = await saver.getDeltaChannelHistory({ config: config(thread, ns, id), channels });
  return mapped(found, (history) => ({ ...history, writes: shownWrites(history.writes) }));
}

/** @param {any} saver @param {any} step */
export async function deleteThread(saver, { thread }) {
  await saver.deleteThread(thread);
}

/** @param {any} saver @param {any} step */
export async function prune(saver, { thread, threads = [thread], strategy }) {
  await saver.prune(threads, strategy && { strategy });
}

/** @param {any} saver @param {any} step */
export function pruneMany(saver, step) {
  return prune(saver, step);
}

/** @param {any} saver @param {any} step */
export async function putLossy(saver, { value, to }) {
  const { MemorySaver } = await fromProject("@langchain/langgraph-checkpoint");
  return storeLossy(saver, new MemorySaver().serde, value, to);
}
