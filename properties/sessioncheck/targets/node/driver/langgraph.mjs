// A `BaseCheckpointSaver` of LangGraph.js.

import { isDeepStrictEqual } from "node:util";
import { Declined, errorFields, Misuse } from "./errors.mjs";
import { fromJson, toJson } from "./values.mjs";

export const REQUIRED = ["put", "putWrites", "getTuple", "list", "getNextVersion"];

export const OPTIONAL = {
  delete_thread: "deleteThread",
  prune: "prune",
  get_delta_channel_history: "getDeltaChannelHistory",
};

const CHECKPOINT = "@langchain/langgraph-checkpoint";

const DEPENDENTS = [
  "@langchain/langgraph",
  ...["postgres", "sqlite", "redis", "mongodb"].map((each) => `${CHECKPOINT}-${each}`),
];

/** @param {import("./project.mjs").Project} project */
export async function load(project) {
  const base = await project.import(CHECKPOINT, DEPENDENTS);
  const classes = await project.import("@langchain/core/messages", [CHECKPOINT, ...DEPENDENTS]);
  if (!base || !classes) {
    throw new Misuse(`a saver is held to its framework: npm install ${CHECKPOINT} @langchain/core`);
  }
  const { serde } = new base.MemorySaver();

  /**
   * A saver owes only what the default serializer keeps. Plain JSON needs no trial, which also
   * keeps the trial's microtasks out of a race.
   * @param {any} data
   */
  async function owed(data) {
    const value = fromJson(data, classes);
    if (!/"(\$|__proto__)/.test(JSON.stringify(data))) return value;
    if (isDeepStrictEqual(toJson(await reserialized(serde, value), true), data)) return value;
    throw new Declined("refused", "the default serializer does not keep this value");
  }

  /** @type {import("./stores.mjs").Calls} */
  const calls = {
    get_next_version: async (saver, { current }) => saver.getNextVersion(current ?? undefined),
    async put(saver, { config, checkpoint, metadata, new_versions }) {
      const { updated_channels, pending_sends, ...fields } = checkpoint; // only Python has those
      const given = [config, ...(await owed([fields, metadata])), new_versions];
      try {
        return toJson(await saver.put(...given));
      } catch (error) {
        throw asDuplicate(error);
      }
    },
    async put_writes(saver, { config, writes, task_id, task_path }) {
      await saver.putWrites(config, await owed(writes), task_id, task_path);
    },
    get_tuple: async (saver, { config }) => tupleToJson(await saver.getTuple(config)),
    async list(saver, { config, handle, scribble, ...options }) {
      const tuples = [];
      try {
        for await (const tuple of saver.list(config ?? { configurable: {} }, options)) {
          tuples.push(tupleToJson(tuple));
        }
      } catch (error) {
        throw config?.configurable.checkpoint_ns === undefined ? declined(error) : error;
      }
      return tuples;
    },
    delete_thread: async (saver, { thread_id }) => void (await saver.deleteThread(thread_id)),
    async prune(saver, { thread_ids, strategy }) {
      try {
        await saver.prune(thread_ids, strategy && { strategy });
      } catch (error) {
        const declines = /delta ?channel|not (implemented|supported)/i.test(String(error));
        throw declines ? new Declined("unsupported", String(error)) : error;
      }
    },
    async get_delta_channel_history(saver, { config, channels }) {
      const histories = Object.entries(await saver.getDeltaChannelHistory({ config, channels }));
      return Object.fromEntries(
        histories.map(([channel, { seed, writes }]) => [
          channel,
          toJson(seed === undefined ? { writes } : { seed, writes }, true),
        ]),
      );
    },
    put_lossy: (saver, { value, to }) => storeLossy(saver, serde, fromJson(value), to),
  };
  return { calls, says: { orders_writes: "writesSortKey" in base } };
}

/** @param {any} tuple */
function tupleToJson(tuple) {
  if (!tuple) return null;
  const { channel_values, ...others } = tuple.checkpoint;
  // To a graph, a channel whose value is undefined is empty.
  const values = Object.entries(channel_values).filter(([, value]) => value !== undefined);
  return {
    config: toJson(tuple.config),
    checkpoint: { ...toJson(others), channel_values: toJson(Object.fromEntries(values), true) },
    metadata: toJson(tuple.metadata ?? {}),
    parent_config: toJson(tuple.parentConfig),
    pending_writes: toJson(tuple.pendingWrites ?? [], true),
  };
}

/** @param {any} error */
function asDuplicate(error) {
  const isDuplicate = /^(23505|SQLITE_CONSTRAINT_(PRIMARYKEY|UNIQUE)|ER_DUP_ENTRY|11000)$/;
  return isDuplicate.test(error?.code) ? new Declined("duplicate", error.message) : error;
}

/**
 * A plain `Error` with no code is the saver's own word, and no database's or the disk's.
 * @param {any} error
 */
function declined(error) {
  const { name, message } = { name: "", ...errorFields(error) };
  return name === "Error" && !error?.code ? new Declined("unsupported", message) : error;
}

/** @param {any} serde @param {any} value */
async function reserialized(serde, value) {
  try {
    return await serde.loadsTyped(...(await serde.dumpsTyped(value)));
  } catch (error) {
    return error;
  }
}

/**
 * Stores a value that the default serializer does not keep, and gives what is left of the data
 * beside it. The saver may turn it down, keep it, or change it as that serializer does.
 * @param {any} saver @param {any} serde @param {any} lossy @param {string} to
 */
export async function storeLossy(saver, serde, lossy, to) {
  const thread = { configurable: { thread_id: "lossy-thread", checkpoint_ns: "" } };
  const [first, second] = [1, 2].map((n) => `1f000000-0000-6000-8000-00000000000${n}`);
  const version = saver.getNextVersion(undefined);
  const keep = (/** @type {any} */ parent, /** @type {string} */ id, /** @type {any} */ answer) => {
    const versions = { answer: id === first ? version : saver.getNextVersion(version) };
    const channels = { channel_values: { answer }, channel_versions: versions, versions_seen: {} };
    const checkpoint = { v: 4, id, ts: "2025-06-01T00:00:00.000Z", ...channels };
    return saver.put(parent, checkpoint, { source: "loop", step: 0, parents: {} }, versions);
  };
  const config = await keep(thread, first, { text: "kept" });
  const answer = { text: "kept", lossy };
  let isTaken = true;
  try {
    if (to === "checkpoint") await keep(config, second, answer);
    else await saver.putWrites(config, [["answer", answer]], first, "");
  } catch {
    isTaken = false;
  }
  const { checkpoint, pendingWrites } = await saver.getTuple(thread);
  const inCheckpoint = checkpoint.channel_values ? checkpoint.channel_values.answer : checkpoint;
  const found = toJson(isTaken && to === "write" ? pendingWrites[0]?.[2] : inCheckpoint);
  const asSerialized = (await reserialized(serde, answer)).lossy;
  const isAllowed = (/** @type {any} */ each) => isDeepStrictEqual(toJson(each), found?.lossy);
  // Where the serializer makes nothing of the value, anything may stand for it.
  if (found?.text && (!isTaken || asSerialized == null || [lossy, asSerialized].some(isAllowed))) {
    delete found.lossy;
  }
  return found ?? null;
}
