#!/usr/bin/env node
// A store for the `openai` contract, with its driver. To check it:
//
//     sessioncheck check "exec:node examples/openai_store.js" --contract openai

const crypto = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");

// Each change is a file of its own, numbered in order. A hard link claims a number in one step,
// so no lock is needed, and a crash leaves nothing half done.
class Session {
  constructor(directory, id) {
    this.folder = path.join(directory, crypto.createHash("sha256").update(id).digest("hex"));
    this.items = [];
    this.changes = 0;
  }

  get_items({ limit }) {
    this.catchUp();
    return this.items.slice(limit == null ? 0 : Math.max(this.items.length - limit, 0));
  }

  add_items({ items }) {
    while (!this.commit({ keep: this.catchUp(), items }));
  }

  pop_item() {
    while (this.catchUp() > 0) {
      if (this.commit({ keep: this.items.length - 1, items: [] })) return this.items.at(-1);
    }
    return null;
  }

  clear_session() {
    do this.catchUp();
    while (!this.commit({ keep: 0, items: [] }));
  }

  // Applies the changes that are new to this object, and returns the number of items.
  catchUp() {
    for (; fs.existsSync(this.nextFile()); this.changes++) {
      const { keep, items } = JSON.parse(fs.readFileSync(this.nextFile(), "utf8"));
      this.items = this.items.slice(0, keep).concat(items);
    }
    return this.items.length;
  }

  // Returns false if another process took the number first.
  commit(change) {
    const draft = path.join(this.folder, `${crypto.randomUUID()}.draft`);
    fs.mkdirSync(this.folder, { recursive: true });
    try {
      fs.writeFileSync(draft, JSON.stringify(change));
      sync(draft);
      sync(path.dirname(this.folder));
      fs.linkSync(draft, this.nextFile());
      sync(this.folder);
      return true;
    } catch (error) {
      if (error.code === "EEXIST") return false;
      throw error;
    } finally {
      fs.rmSync(draft, { force: true });
    }
  }

  nextFile() {
    return path.join(this.folder, `${this.changes}.json`);
  }
}

// Makes a file's bytes, or the names in a folder, survive a power cut.
function sync(name) {
  const fd = fs.openSync(name);
  try {
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

// The driver: one request a line in, one answer a line out.
let directory;
const sessions = new Map();

function call(method, params) {
  if (method === "hello") {
    const survives = ["faults", "kill", "power-cut"];
    return { protocol: 1, contract: "openai", numbers: "double", survives };
  }
  if (method === "open" || method === "close") {
    directory = params.directory;
    return sessions.clear();
  }
  if (!sessions.has(params.session)) {
    sessions.set(params.session, new Session(directory, params.session));
  }
  return sessions.get(params.session)[method](params);
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  try {
    console.log(JSON.stringify({ id, result: call(method, params) ?? null }));
  } catch (error) {
    console.log(JSON.stringify({ id, error: { kind: "failed", message: error.message } }));
  }
});
