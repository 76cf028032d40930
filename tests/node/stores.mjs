// Model-written stores for the contracts `openai` and `claude`. They need no package.

import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";

const turn = () => new Promise(setImmediate);
const lastOf = (items, limit) => items.slice(Math.max(items.length - (limit ?? items.length), 0));

/** A session on a `read` and a `write` of all its items. Each change runs through `exclusively`. */
function sessionOn({ read, write }, exclusively = (work) => work()) {
  const change = (edit) =>
    exclusively(async () => {
      const items = await read();
      const answer = edit(items);
      await write(items);
      return answer;
    });
  return {
    getItems: async (limit) => lastOf(await read(), limit),
    addItems: (added) => change((items) => void items.push(...added)),
    popItem: () => change((items) => items.pop()),
    clearSession: () => change((items) => void items.splice(0)),
  };
}

function queue() {
  let last = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
}

function inMemory(pause = () => {}) {
  let text = "[]";
  return {
    read: async () => JSON.parse(text),
    async write(items) {
      await pause();
      text = JSON.stringify(items);
    },
  };
}

function fileOf({ directory, sessionId }) {
  return join(directory, createHash("sha256").update(JSON.stringify(sessionId)).digest("hex"));
}

function inAFile(file, { inPlace = false } = {}) {
  return {
    read: async () => JSON.parse(fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "[]"),
    async write(items) {
      await turn();
      const draft = inPlace ? file : `${file}.${randomUUID()}`;
      fs.writeFileSync(draft, JSON.stringify(items));
      fs.renameSync(draft, file);
    },
  };
}

const ofThisProcess = queue();

export const queued = () => sessionOn(inMemory(turn), queue());

export const racesAcrossAMicrotask = () => sessionOn(inMemory());

export const racesAcrossATurn = () => sessionOn(inMemory(turn));

/** Only a call that starts in the very same tick finds no list, and makes a second. */
export function makesItsListTwice() {
  let items;
  const list = async () => {
    const found = items ?? [];
    if (!items) await undefined;
    items = found;
    return found;
  };
  return {
    getItems: async (limit) => structuredClone(lastOf(items ?? [], limit)),
    addItems: async (added) => void (await list()).push(...structuredClone(added)),
    popItem: async () => (await list()).pop(),
    clearSession: async () => void (await list()).splice(0),
  };
}

/** It is right unless a second call starts some way into the first. */
export function unlocksEarly() {
  const { read, write } = inMemory(turn);
  const [session, locked] = [sessionOn({ read, write }, queue()), queue()];
  let isLate = false;
  session.addItems = (added) => {
    const add = async () => {
      await turn();
      const items = await read();
      isLate = true;
      await write([...items, ...added]).finally(() => {
        isLate = false;
      });
    };
    return isLate ? read().then((items) => write([...items, ...added])) : locked(add);
  };
  return session;
}

export const locksEachObject = (given) => sessionOn(inAFile(fileOf(given)), queue());

export const locksEachProcess = (given) => sessionOn(inAFile(fileOf(given)), ofThisProcess);

export const namesFilesAnew = (given) => sessionOn(inAFile(`${fileOf(given)}.json`), ofThisProcess);

export const writesInPlace = (given) =>
  sessionOn(inAFile(fileOf(given), { inPlace: true }), ofThisProcess);

/** Right in any number of processes: each change is a file, whose number a hard link claims. */
export function linksEachChange(given) {
  const folder = fileOf(given);
  const unless = (code) => (error) => (error.code === code ? null : Promise.reject(error));
  async function read() {
    let [items, number] = [[], 0];
    for (; ; number++) {
      const text = await fs.promises.readFile(join(folder, `${number}`)).catch(unless("ENOENT"));
      if (!text) return { items, number };
      const { keep, added } = JSON.parse(text);
      items = [...items.slice(0, keep), ...added];
    }
  }
  async function change(keep, added = []) {
    await fs.promises.mkdir(folder, { recursive: true });
    for (;;) {
      const [{ items, number }, draft] = [await read(), join(folder, randomUUID())];
      await fs.promises.writeFile(draft, JSON.stringify({ keep: keep(items.length), added }));
      const linked = fs.promises.link(draft, join(folder, `${number}`));
      if ((await linked.catch(unless("EEXIST"))) !== null) return items;
    }
  }
  return {
    getItems: async (limit) => lastOf((await read()).items, limit),
    addItems: async (added) => void (await change((count) => count, added)),
    popItem: async () => (await change((count) => Math.max(count - 1, 0))).at(-1),
    clearSession: async () => void (await change(() => 0)),
  };
}

/** It is for one process, and takes over from one that is gone. */
export function notesItsProcess(given) {
  const file = join(given.directory, "pid");
  const holder = fs.existsSync(file) && Number(fs.readFileSync(file, "utf8"));
  if (holder && holder !== process.pid && fs.existsSync(`/proc/${holder}`))
    throw new Error("in use");
  fs.writeFileSync(file, `${process.pid}`);
  const close = () => fs.rmSync(file, { force: true });
  return { ...locksEachProcess(given), close };
}

export function chatty() {
  console.log("opening");
  process.stdout.write("no line feed");
  fs.writeSync(1, '{"id": 1}\n');
  return queued();
}

/** It takes a limit of `null` for zero, which is right since no runner passes one. */
export function strictAboutItsLimit() {
  const session = queued();
  const getItems = (limit) => session.getItems(limit === undefined ? undefined : limit + 0);
  return { ...session, getItems };
}

export function dropsCallIds() {
  const session = queued();
  return { ...session, addItems: (items) => session.addItems(items.map(({ callId, ...i }) => i)) };
}

export function sharesItsItems() {
  let held = [];
  const write = async (items) => {
    held = items;
  };
  return sessionOn({ read: async () => [...held], write }, queue());
}

export function throwsInTheBackground() {
  const session = queued();
  async function popItem() {
    void Promise.reject(new RangeError("nobody awaits this"));
    await turn();
    return session.popItem();
  }
  return { ...session, popItem };
}

export const neverAnswers = () => ({ ...queued(), popItem: () => new Promise(() => {}) });

export function failsToOpen() {
  throw new Error("no database", { cause: new TypeError("no host") });
}

function transcripts(pause) {
  const held = new Map();
  const name = ({ projectKey, sessionId, subpath }) =>
    JSON.stringify([projectKey, sessionId, subpath]);
  return {
    async append(key, entries) {
      const lines = entries.map((entry) => JSON.stringify(entry));
      await pause(entries);
      held.set(name(key), [...(held.get(name(key)) ?? []), ...lines]);
    },
    load: async (key) => held.get(name(key))?.map((line) => JSON.parse(line)) ?? null,
    async delete() {
      throw new Error("not implemented");
    },
  };
}

export const onlyAppends = () => transcripts(() => {});

export const letsAShortBatchOvertake = () =>
  transcripts(async (entries) => {
    for (const _ of entries) await turn();
  });
