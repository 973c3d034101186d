// rp2040js, which npm installs in the user's cache the first time, since this folder may be read-only.

import { execSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const HERE = fileURLToPath(new URL(".", import.meta.url));

const isInstalledIn = (/** @type {string} */ folder) => existsSync(join(folder, "node_modules/rp2040js/package.json"));
const requireFrom = (/** @type {string} */ folder) => createRequire(join(folder, "package.json"));

/** It appears whole, so that an interrupted install, or two at once, do no harm. @param {string} folder */
function install(folder) {
  console.error(`Installing rp2040js, which emulates the Pico, in ${folder}`);
  mkdirSync(join(folder, ".."), { recursive: true });
  const draft = mkdtempSync(`${folder}-`);
  try {
    for (const name of ["package.json", "package-lock.json"]) copyFileSync(join(HERE, name), join(draft, name));
    execSync("npm ci --loglevel=error --no-audit --no-fund", { cwd: draft, stdio: ["ignore", "ignore", 2] });
    // Cleaning the cache may have left the folder without its package.
    if (!isInstalledIn(folder)) rmSync(folder, { recursive: true, force: true });
    renameSync(draft, folder);
  } catch (error) {
    if (!isInstalledIn(folder)) throw error;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

function installed() {
  if (isInstalledIn(HERE)) return HERE;
  const version = requireFrom(HERE)("./package.json").dependencies.rp2040js;
  const folder = resolve(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "attnscope", `rp2040js-${version}`);
  if (!isInstalledIn(folder)) install(folder);
  return folder;
}

/** @type {typeof import("rp2040js")} */
const library = requireFrom(installed())("rp2040js");

export const { Simulator, createSetupPacket } = library;
