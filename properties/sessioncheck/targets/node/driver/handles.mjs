// The objects that the factory has made, and the calls on them.

import { AsyncLocalStorage } from "node:async_hooks";
import fs from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { Declined, errorFields, logUncaught } from "./errors.mjs";
import { scribble, toJson } from "./values.mjs";

const CLOSERS = ["close", "end", Symbol.asyncDispose, Symbol.dispose];
/** An object that cannot be closed keeps its files open until it is collected. */
const MAX_FILES_LEFT_OPEN = 100;

/** @type {AsyncLocalStorage<Handle>} */
const owner = new AsyncLocalStorage();
let filesAfterCollecting = 0;

export class Handle {
  /** @type {any} */
  store;
  /** @type {Error | undefined} */
  #crash;
  /** @type {Set<(error: Error) => void>} */
  #underWay = new Set();

  /**
   * Whatever the work starts, even in the background, belongs to this handle.
   * @param {() => any} work
   */
  run(work) {
    return new Promise((resolve, reject) => {
      if (this.#crash) throw this.#crash;
      this.#underWay.add(reject);
      owner
        .run(this, async () => work())
        .then(resolve, reject)
        .finally(() => this.#underWay.delete(reject));
    });
  }

  /** @param {unknown} cause */
  crash(cause) {
    const { message } = errorFields(cause);
    this.#crash ??= new Declined("failed", `nothing catches this, so Node would exit: ${message}`, {
      name: "UncaughtException",
    });
    for (const reject of this.#underWay) reject(this.#crash);
  }

  async close() {
    const closer = CLOSERS.find((name) => name && typeof this.store[name] === "function");
    if (!closer) return collectIfDue();
    await (this.#crash ? this.store[closer]() : this.run(() => this.store[closer]()));
  }
}

/** An error that would end the process ends only its own handle, which may be long closed. */
export function containCrashes() {
  process.on("uncaughtException", (error) => {
    if (process.listenerCount("uncaughtException") > 1) return; // the store has its own handler
    logUncaught(error);
    owner.getStore()?.crash(error);
  });
}

/**
 * The store, for a caller that goes on to change all that it has given and got.
 * @param {any} store @param {any[]} held
 */
function watched(store, held) {
  return new Proxy(store, {
    get(_, name) {
      if (typeof store[name] !== "function") return store[name];
      return (/** @type {any[]} */ ...given) => {
        const before = toJson(given);
        const keep = (/** @type {any} */ result) => {
          held.push(...given, result);
          if (isDeepStrictEqual(toJson(given), before)) return result;
          throw new Declined("failed", "the store changed the objects that it was given");
        };
        const result = store[name](...given);
        if (!result?.[Symbol.asyncIterator]) return Promise.resolve(result).then(keep);
        return (async function* () {
          for await (const each of result) yield keep(each);
        })();
      };
    },
  });
}

/**
 * @param {any} store
 * @param {(store: any) => Promise<any>} call
 */
export async function carelessly(store, call) {
  /** @type {any[]} */
  const held = [];
  const answer = await call(watched(store, held));
  scribble(held);
  return answer;
}

function collectIfDue() {
  const count = () => fs.readdirSync("/dev/fd").length;
  if (count() > filesAfterCollecting + MAX_FILES_LEFT_OPEN) {
    globalThis.gc?.();
    filesAfterCollecting = count();
  }
}
