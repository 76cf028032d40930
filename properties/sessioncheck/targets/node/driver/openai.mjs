// A `Session` of the OpenAI Agents SDK.

import { fromJson, toJson } from "./values.mjs";

export const REQUIRED = ["getItems", "addItems", "popItem", "clearSession"];

export const OPTIONAL = {};

export async function load() {
  /** @type {import("./stores.mjs").Calls} */
  const calls = {
    add_items: async (session, { items }) => void (await session.addItems(fromJson(items))),
    // The runner passes no argument at all where it has no limit.
    get_items: async (session, { limit }) =>
      toJson(await (limit === null ? session.getItems() : session.getItems(limit))),
    pop_item: async (session) => toJson(await session.popItem()),
    clear_session: async (session) => void (await session.clearSession()),
  };
  return { calls };
}
