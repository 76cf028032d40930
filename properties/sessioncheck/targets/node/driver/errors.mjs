// Whatever was thrown, as the protocol's error.

import path from "node:path";

const MAX_CAUSES = 3;
const OURS = new URL(".", import.meta.url).href;

/** What is wrong with the user's setup, in words that need no stack. */
export class Misuse extends Error {}

/** An error for which the protocol has a kind, with any further fields of its answer. */
export class Declined extends Error {
  /** @param {string} kind @param {string} message @param {object} fields */
  constructor(kind, message, fields = {}) {
    super(message);
    this.fields = { kind, message, ...fields };
  }
}

/** @param {any} error */
export function errorFields(error) {
  if (error instanceof Declined) return error.fields;
  if (error instanceof Misuse) return { kind: "failed", message: error.message };
  const place = placeOf(error);
  const messages = [messageOf(error) + (place ? ` (at ${place.file}, in ${place.name})` : "")];
  for (let cause = causeOf(error); cause && messages.length <= MAX_CAUSES; cause = causeOf(cause)) {
    messages.push(`${nameOf(cause)}: ${messageOf(cause)}`);
  }
  return { kind: "failed", name: nameOf(error), message: messages.join("; caused by ") };
}

/**
 * As one line, since only the end of the log is shown.
 * @param {unknown} error
 */
export function logUncaught(error) {
  const { name, message } = { name: "Error", ...errorFields(error) };
  console.error(`nothing catches ${name}: ${message}`);
}

/**
 * The innermost frame of the user's own code, or else of a library.
 * @param {any} error
 */
export function placeOf(error) {
  const frame = /^\s+at (?:async )?(?:(.+?) \()?((?:file:|\/).+?):(\d+):\d+\)?$/gm;
  const frames = [...String(error?.stack).matchAll(frame)].filter((f) => !f[2].startsWith(OURS));
  const found = frames.find((each) => !each[2].includes("/node_modules/")) ?? frames[0];
  if (!found) return undefined;
  const file = path.basename(found[2]).replace(/\?.*/, "");
  return { name: found[1] ?? "<anonymous>", file: `${file}:${found[3]}` };
}

/**
 * A class often leaves its `name` at "Error".
 * @param {any} error
 */
function nameOf(error) {
  const names = [error?.name, error instanceof Error && error.constructor.name];
  return names.find((name) => /^[A-Z]\w*$/.test(name) && name !== "Error") ?? "Error";
}

/** @param {any} error */
function messageOf(error) {
  const message = String(error?.message ?? error);
  const code = typeof error?.code === "string" ? error.code : "";
  return message.includes(code) ? message : `${message} [${code}]`;
}

/** @param {any} error */
function causeOf(error) {
  return error?.cause ?? error?.errors?.[0];
}
