// The driver for `FILE:NAME`, which are its arguments. It reads requests from descriptor 3, and
// writes answers to descriptor 4.

import { confine, serveAgent } from "./agent.mjs";
import { Declined, errorFields, Misuse } from "./errors.mjs";
import { Line } from "./line.mjs";
import { overlap } from "./overlap.mjs";
import { Project } from "./project.mjs";
import { serveStore } from "./stores.mjs";

const OLDEST_NODE = 20;
/** For what the store still has to do once the input has ended. An open pool would never end. */
const GRACE_MS = 500;

const [file, name, plainly] = process.argv.splice(2);
const line = new Line(3, 4);
/** @type {(method: string, params: any) => Promise<unknown>} */
let call = (_, params) => hello(params.contract);

/**
 * Everything is imported here, where no call is timed.
 * @param {string} contract
 */
async function hello(contract) {
  if (Number.parseInt(process.versions.node, 10) < OLDEST_NODE) {
    throw new Misuse(`it needs Node ${OLDEST_NODE} or later, and this is ${process.version}`);
  }
  if (contract === "agent") confine();
  const project = new Project(file);
  if (!plainly && !(await project.preload())) {
    throw new Declined("failed", "a library needs tsx", { start_with: "plainly" });
  }
  const factory = await project.exported(name);
  const server =
    contract === "agent" ? serveAgent(factory) : await serveStore(contract, project, factory);
  call = server.call;
  return { protocol: 1, contract, language: "javascript", tsx: project.usesTsx, ...server.says };
}

/** @param {string} method @param {any} params */
async function answerTo(method, params) {
  try {
    return { result: (await call(method, params)) ?? null };
  } catch (error) {
    return { error: errorFields(error) };
  }
}

// A promise that never settles is a hang, which the checker times. Node would just exit.
const staysAlive = setInterval(() => {}, 2 ** 30);
try {
  for (let request = await line.receive(); request; request = await line.receive()) {
    if (request.method === "overlap") await overlap(request, line, answerTo);
    else line.send({ id: request.id, ...(await answerTo(request.method, request.params)) });
  }
} catch (error) {
  console.error(error); // or it would be taken for one of the store's, and contained
  process.exit(1);
}
clearInterval(staysAlive);
setTimeout(() => process.exit(), GRACE_MS).unref();
