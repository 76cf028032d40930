// JSON lines over descriptors of their own, so that nothing a store prints gets among them.

import fs from "node:fs";

const LINE_FEED = 10;

export class Line {
  #chunk = Buffer.allocUnsafe(2 ** 18);
  /** @type {Buffer[]} */
  #received = [];

  /** @param {number} input @param {number} output */
  constructor(input, output) {
    this.input = input;
    this.output = output;
  }

  /** @param {unknown} message */
  send(message) {
    const bytes = Buffer.from(`${JSON.stringify(message)}\n`);
    for (let sent = 0; sent < bytes.length; ) sent += fs.writeSync(this.output, bytes, sent);
  }

  /** The event loop goes on meanwhile. It gives undefined once the input has ended. */
  async receive() {
    while (!this.#isWhole()) {
      const size = await new Promise((resolve, reject) =>
        fs.read(this.input, this.#chunk, 0, this.#chunk.length, null, (error, size) =>
          error ? reject(error) : resolve(size),
        ),
      );
      if (!this.#keep(size)) return undefined;
    }
    return this.#take();
  }

  /** Nothing else runs meanwhile, not even a microtask. */
  receiveAtOnce() {
    while (!this.#isWhole()) {
      if (!this.#keep(fs.readSync(this.input, this.#chunk))) process.exit(0);
    }
    return this.#take();
  }

  // The other side sends one message and then waits, so a line ends where the input does.
  #isWhole() {
    return this.#received.at(-1)?.at(-1) === LINE_FEED;
  }

  /** @param {number} size */
  #keep(size) {
    this.#received.push(Buffer.from(this.#chunk.subarray(0, size)));
    return size > 0;
  }

  #take() {
    return JSON.parse(Buffer.concat(this.#received.splice(0)).toString());
  }
}
