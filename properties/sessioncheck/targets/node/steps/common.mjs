// What the scripts of findings are made of. Each gets a copy of the declarations that it uses.

import { randomBytes } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

// A script has its own.
const FACTORY = "";

/** @param {string} name */
export function fromProject(name) {
  return import(pathToFileURL(createRequire(FACTORY).resolve(name)).href);
}

/** @param {(directory: string) => Promise<void>} work */
export async function inNewDirectory(work) {
  const directory = join(tmpdir(), `case${randomBytes(6).toString("hex")}`);
  mkdirSync(directory);
  await work(directory).finally(() => rmSync(directory, { recursive: true, force: true }));
}

/** @param {any} store */
export async function close(store) {
  await (store.close ?? store.end ?? store[Symbol.asyncDispose] ?? store[Symbol.dispose])?.call(
    store,
  );
}

/**
 * Waits for so many microtasks, or turns of the event loop.
 * @param {number} ticks @param {boolean} turns
 */
export async function after(ticks, turns) {
  for (let n = 0; n < ticks; n++) await (turns ? new Promise(setImmediate) : null);
}
