// Calls that overlap. A tick is a microtask or a callback of the event loop, and each call starts
// after so many. When one ends, everything stands still until the checker has said what comes
// next, so the same requests give the same interleaving.

import { createHook, executionAsyncResource } from "node:async_hooks";

const IN_THE_SAME_TURN = new Set(["Microtask", "TickObject"]);

/** @typedef {{task: number, after: number | null, method: string, params: any}} Call */

/**
 * Answers this `overlap` request and those that follow it, until no call is left.
 * @param {any} request
 * @param {import("./line.mjs").Line} line
 * @param {(method: string, params: any) => Promise<object>} answerTo
 */
export function overlap(request, line, answerTo) {
  /** @type {Set<Call>} */
  const waiting = new Set();
  /** @type {Map<number, string>} */
  const kinds = new Map();
  let [running, count, ticks, exact] = [0, 0, "", true];
  /** @type {number[]} */
  let started = [];

  const isDue = (/** @type {Call} */ call) => call.after !== null && call.after <= count;
  const hook = createHook({
    init(id, kind) {
      if (kind !== "PROMISE") kinds.set(id, kind);
    },
    before(id) {
      const kind = executionAsyncResource() instanceof Promise ? "Microtask" : kinds.get(id);
      const isTurn = !IN_THE_SAME_TURN.has(kind ?? "");
      ticks += isTurn ? "t" : "m";
      count += 1;
      // A timer, a file or a socket takes its own time.
      if (isTurn && kind !== "Immediate") exact = false;
      if ([...waiting].some((call) => call.after === count)) queueMicrotask(startThoseDue);
    },
  });

  function startThoseDue() {
    for (const call of waiting) if (isDue(call)) start(call);
  }

  /** @param {Call} call */
  function start(call) {
    waiting.delete(call);
    started.push(call.task);
    running += 1;
    answerTo(call.method, call.params).then((answer) => end(call, answer));
  }

  function takeRequest() {
    for (const call of request.params.calls) waiting.add(call);
    startThoseDue();
    if (!running) start([...waiting][0]);
  }

  /** @type {(call: Call, answer: object) => void} */
  let end;
  return new Promise((resolve) => {
    end = (call, answer) => {
      running -= 1;
      line.send({ id: request.id, result: { task: call.task, ...answer, started, ticks, exact } });
      [started, ticks] = [[], ""];
      if (running || waiting.size) {
        request = line.receiveAtOnce();
        takeRequest();
      } else {
        hook.disable();
        resolve(undefined);
      }
    };
    hook.enable();
    takeRequest();
  });
}
