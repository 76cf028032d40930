// Under tsx's hooks a framework takes three times as long to import, and every kill costs a new
// process. So the libraries that a module imports first are imported before tsx, in their order.

import fs from "node:fs";

const COMMENT = /^\s*(\/\/.*|\/\*[\s\S]*?\*\/)/;
const IMPORT = /^\s*import\s+(type\s)?[\w\s{},*$]+\sfrom\s*["']([^"']+)["'];?/;

/**
 * The libraries that would be evaluated before any of the user's own code.
 * @param {string} url
 * @param {Set<string>} seen
 * @returns {Generator<string>}
 */
export function* firstLibraries(url, seen = new Set()) {
  const file = [url, url.replace(/js$/, "ts"), `${url}.ts`]
    .map((each) => new URL(each))
    .find(isFile);
  if (!file || seen.has(url) || !isEsModule(file)) return;
  let rest = fs.readFileSync(file, "utf8");
  for (;;) {
    const found = COMMENT.exec(rest) ?? IMPORT.exec(rest);
    if (!found) return;
    rest = rest.slice(found[0].length);
    const [, isType, name] = found;
    if (!name || isType) continue;
    const resolved = resolve(name, file.href);
    if (/^node:|\/node_modules\/.*\.[cm]?js$/.test(resolved)) yield resolved;
    else return yield* name.startsWith(".") ? firstLibraries(resolved, seen.add(url)) : [];
  }
}

/**
 * Empty if there is no such package.
 * @param {string} name @param {string} from
 */
export function resolve(name, from) {
  try {
    return name.startsWith(".") ? new URL(name, from).href : import.meta.resolve(name, from);
  } catch {
    return "";
  }
}

/** @param {URL} file */
function isFile(file) {
  return fs.statSync(file, { throwIfNoEntry: false })?.isFile();
}

/** @param {URL} file */
function isEsModule(file) {
  if (/\.[cm][jt]s$/.test(file.href)) return file.href.at(-3) === "m";
  let manifest = new URL("package.json", file);
  while (!isFile(manifest) && manifest.pathname !== "/package.json") {
    manifest = new URL("../package.json", manifest);
  }
  return isFile(manifest) && /"type"\s*:\s*"module"/.test(fs.readFileSync(manifest, "utf8"));
}
