// Loads the user's module, and the framework's packages as that module would find them.

import { spawnSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { Misuse, placeOf } from "./errors.mjs";
import { firstLibraries, resolve } from "./preloading.mjs";

export class Project {
  /** @param {string} file */
  constructor(file) {
    this.file = file;
    this.url = pathToFileURL(file).href;
    this.usesTsx = /\.[cm]?ts$/.test(file) && resolve("tsx", this.url) !== "";
  }

  /** False if one of them failed, as one does that only tsx can load. Node remembers that. */
  async preload() {
    try {
      for (const library of this.usesTsx ? firstLibraries(this.url) : []) await import(library);
    } catch {
      return false;
    }
    return true;
  }

  /** @param {string} name */
  async exported(name) {
    if (this.usesTsx) {
      await this.import("tsx");
    } else if (
      /\.[cm]?ts$/.test(this.file) &&
      !("typescript" in process.features && process.features.typescript)
    ) {
      throw new Misuse(
        `Node ${process.versions.node} cannot load TypeScript by itself: run ` +
          "`npm install --save-dev tsx` in the project, or use Node 22.18 or later",
      );
    }
    const module = await import(this.url).catch((error) => {
      throw this.#located(error);
    });
    // A CommonJS module's exports may be only in its default.
    const found = typeof module[name] === "function" ? module[name] : module.default?.[name];
    if (typeof found === "function") return found;
    const all = Object.entries({ ...module, ...module.default });
    const functions = all.filter(([, value]) => typeof value === "function").map(([key]) => key);
    throw new Misuse(
      `the module does not provide a function named '${name}': it exports ` +
        (functions.join(", ") || "none"),
    );
  }

  /**
   * Node says where a syntax error is only as it dies of it.
   * @param {any} error
   */
  #located(error) {
    if (!(error instanceof SyntaxError) || this.usesTsx || placeOf(error)) return error;
    const { stderr } = spawnSync(process.execPath, [this.file], { encoding: "utf8" });
    const place = /^(file:)?\/.*:\d+$/m.exec(stderr)?.[0];
    return place ? new SyntaxError(`${error.message} (at ${place})`) : error;
  }

  /**
   * Undefined if it is not installed. With pnpm, only a package that depends on it may see it.
   * @param {string} name @param {string[]} dependents
   */
  async import(name, dependents = []) {
    const places = [this.url, ...dependents.map((each) => resolve(each, this.url))];
    const found = places.map((place) => place && resolve(name, place)).find(Boolean);
    return found ? import(found) : undefined;
  }
}
