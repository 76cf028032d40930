// How a trace spells the values that are not JSON: each as an object with one field, which is
// named after its class, such as {"$Uint8Array": "00ff"}. Scripts hold copies of these functions.

/**
 * @param {any} data
 * @param {any} classes those of the framework's messages, by name
 * @returns {any}
 */
export function fromJson(data, classes = {}) {
  if (data === null || typeof data !== "object") return data;
  if (Array.isArray(data)) return data.map((each) => fromJson(each, classes));
  const fields = Object.entries(data).map(([name, value]) => [name, fromJson(value, classes)]);
  const [tag, inner] = fields.length === 1 ? fields[0] : [""];
  if (tag === "$undefined") return undefined;
  if (tag === "$Uint8Array") return new Uint8Array(Buffer.from(inner, "hex"));
  if (tag === "$Map") return new Map(inner);
  if (tag === "$Set") return new Set(inner);
  if (tag === "$Date") return new Date(inner);
  if (tag === "$BigInt") return BigInt(inner);
  if (tag === "$Number") return Number(inner);
  if (tag === "$RegExp") return new RegExp(inner[0], inner[1]);
  if (tag === "$Error") return new Error(inner);
  if (tag === "$unserialisable") return { toJSON: () => JSON.stringify(1n) };
  if (/^\$\w+Message(Chunk)?$/.test(tag)) return new classes[tag.slice(1)](inner);
  return Object.fromEntries(fields);
}

/**
 * @param {any} value
 * @param {boolean} exactly false where a field that is undefined counts as absent
 * @returns {any}
 */
export function toJson(value, exactly = false) {
  const inner = (/** @type {any} */ each) => toJson(each, exactly);
  if (value === undefined) return exactly ? { $undefined: true } : undefined;
  if (typeof value === "function") return { $Function: value.name };
  if (typeof value === "bigint") return { $BigInt: String(value) };
  if (typeof value === "number" && !Number.isFinite(value)) return { $Number: String(value) };
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(inner);
  if (value instanceof Uint8Array) return { $Uint8Array: Buffer.from(value).toString("hex") };
  if (value instanceof Map) return { $Map: [...value].map(inner) };
  if (value instanceof Set) return { $Set: [...value].map(inner) };
  if (value instanceof Date) return { $Date: value.toJSON() };
  if (value instanceof RegExp) return { $RegExp: [value.source, value.flags] };
  if (value instanceof Error) return { $Error: value.message };
  if (typeof value.getType === "function") return messageToJson(value);
  const fields = Object.entries(value).filter(([, field]) => exactly || field !== undefined);
  return Object.fromEntries(fields.map(([name, field]) => [name, inner(field)]));
}

/**
 * Without the fields that are unset, and those that LangChain keeps for itself.
 * @param {any} message
 */
function messageToJson(message) {
  const fields = Object.entries(message)
    .filter(([name]) => !name.startsWith("lc_") && name !== "type")
    .map(([name, field]) => [name, toJson(field)])
    .filter(
      ([name, field]) => name === "content" || !/^(undefined|\[]|{})$/.test(JSON.stringify(field)),
    );
  return { [`$${message.lc_id.at(-1)}`]: Object.fromEntries(fields) };
}

/**
 * What a careless caller does to its objects: it changes each, and empties the arrays.
 * @param {any[]} held
 */
export function scribble(held) {
  const seen = new Set(held);
  for (const value of seen) {
    if (value === null || typeof value !== "object" || Object.isFrozen(value)) continue;
    if (ArrayBuffer.isView(value)) continue;
    for (const inner of Object.values(value)) seen.add(inner);
    if (Array.isArray(value)) value.length = 0;
    else value.scribbled = true;
  }
}
