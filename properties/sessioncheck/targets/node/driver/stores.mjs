// Serves a store: the requests of docs/stdio.md, on any number of handles.

import * as claude from "./claude.mjs";
import { Declined, Misuse } from "./errors.mjs";
import { carelessly, containCrashes, Handle } from "./handles.mjs";
import * as langgraph from "./langgraph.mjs";
import * as openai from "./openai.mjs";

/**
 * @typedef {Record<string, (store: any, params: any) => Promise<any>>} Calls
 * @typedef {object} Interface
 * @property {string[]} REQUIRED the store's methods
 * @property {Record<string, string>} OPTIONAL the same, by their names in the protocol
 * @property {(project: import("./project.mjs").Project) => Promise<{calls: Calls, says?: object}>} load
 */

/** @type {Record<string, Interface>} */
const INTERFACES = { claude, langgraph, openai };

/**
 * @param {string} contract
 * @param {import("./project.mjs").Project} project
 * @param {(given: object) => any} factory
 */
export async function serveStore(contract, project, factory) {
  const { calls, says } = (await INTERFACES[contract]?.load(project)) ?? { calls: {} };
  /** @type {Map<number, Handle>} */
  const handles = new Map();
  containCrashes();

  /** @param {any} params */
  async function open({ handle: number, directory, session, url }) {
    const handle = new Handle();
    // With no contract named, the factory may yet be one for a session.
    const sessionId = contract in INTERFACES ? session : "s1";
    handle.store = await handle.run(() => factory({ directory, sessionId, url }));
    checkInterface(handle.store, contract);
    handles.set(number, handle);
    const optional = Object.entries(INTERFACES[contract].OPTIONAL);
    const offered = optional.filter(([name, own]) => name in calls && has(handle.store, own));
    return { methods: offered.map(([name]) => name) };
  }

  /** @param {string} method @param {any} params */
  async function call(method, params) {
    if (method === "open") return open(params);
    const handle = handles.get(params.handle);
    if (!handle) throw new Misuse(`${method} needs an open handle`);
    if (method === "close") {
      handles.delete(params.handle);
      return handle.close();
    }
    const work = (/** @type {any} */ store) => calls[method](store, params);
    return handle.run(() =>
      params.scribble ? carelessly(handle.store, work) : work(handle.store),
    );
  }

  return { call, says: { numbers: "double", methods: ["overlap"], ...says } };
}

/** @param {any} store @param {string} contract */
function checkInterface(store, contract) {
  const missingOf = (/** @type {string} */ name) =>
    INTERFACES[name].REQUIRED.find((method) => typeof store?.[method] !== "function");
  const fits = Object.keys(INTERFACES).find((name) => !missingOf(name));
  if (contract in INTERFACES && !missingOf(contract)) return;
  const made = store?.constructor?.name ?? String(store);
  const problem =
    contract in INTERFACES
      ? `it is no ${contract} store: ${made} has no ${missingOf(contract)}()`
      : `it gives ${made}, and in JavaScript the contracts are langgraph, openai, claude and agent`;
  throw new Declined("failed", problem, { fits: fits ?? "" });
}

/**
 * Not if it only throws, as the stub of an abstract method does.
 * @param {any} store @param {string} name
 */
function has(store, name) {
  const stub = /^[^{]*\)\s*(=>\s*)?\{\s*throw [^;{}]*;?\s*\}$/;
  return typeof store[name] === "function" && !stub.test(String(store[name]));
}
