// Serves a whole agent: one object for each session, as docs/agents.md describes it.

import net from "node:net";
import { logUncaught, placeOf } from "./errors.mjs";
import { Handle } from "./handles.mjs";
import { Line } from "./line.mjs";

/** @param {(given: object) => any} factory */
export function serveAgent(factory) {
  /** @type {Map<string, Handle>} */
  const handles = new Map();
  process.on("uncaughtException", (error) => {
    if (process.listenerCount("uncaughtException") > 1) return; // the app has a handler of its own
    logUncaught(error);
    process.exit(1);
  });

  /** @param {string} method @param {any} params */
  async function call(method, { session, text, directory, model_url, url, ledger }) {
    if (method === "open") {
      const handle = new Handle();
      const effect = effectOn(new Line(ledger, ledger));
      const given = { directory, sessionId: session, modelUrl: model_url, effect, url };
      handle.store = await factory(given);
      handles.set(session, handle);
      const has = (/** @type {string} */ name) => typeof handle.store?.[name] === "function";
      return { sends: has("send") || typeof handle.store === "function", resumes: has("resume") };
    }
    const handle = /** @type {Handle} */ (handles.get(session));
    if (method === "close") return handle.close();
    const agent = handle.store;
    const send = () => (agent.send ? agent.send(text) : agent(text));
    const reply = await (method === "send" ? send() : agent.resume());
    return reply == null || typeof reply === "string" ? reply : JSON.stringify(reply);
  }

  return { call, says: {} };
}

/**
 * The function returns or throws at once, so it works whether or not its caller awaits it.
 * @param {Line} ledger
 */
function effectOn(ledger) {
  return (/** @type {unknown} */ what, /** @type {unknown} */ key) => {
    const place = placeOf(new Error());
    ledger.send([what, key, place ? `in \`${place.name}\`, ${place.file}` : "in an effect"]);
    const failure = ledger.receiveAtOnce();
    if (failure) throw Object.assign(new Error(failure.message), { code: failure.code });
  };
}

/** From now on Node's sockets, and so `fetch`, reach only this machine's loopback. */
export function confine() {
  const connect = net.Socket.prototype.connect;
  /** @this {net.Socket} @param {any[]} given */
  net.Socket.prototype.connect = function (...given) {
    const [first, second] = Array.isArray(given[0]) ? given[0] : given;
    const named = typeof first === "object" ? !first.path && first.host : second;
    const host = typeof named === "string" && named ? named : "localhost";
    if (/^(localhost|::1|(::ffff:)?127(\.\d+){3})$/.test(host)) {
      return Reflect.apply(connect, this, given);
    }
    const error = new Error(`sessioncheck lets an agent reach only loopback, not ${host}`);
    process.nextTick(() => this.destroy(error));
    // So that what is written meanwhile waits, and does not fail with an error of its own.
    return Object.assign(this, { connecting: true });
  };
}
