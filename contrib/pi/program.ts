// Finds the picket program, which runs outside the sandbox and so must not be one that a sandboxed
// command planted in a folder on PATH, such as node_modules/.bin or .venv/bin.
import { accessSync, constants, lstatSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";

/** Where people install programs, though they can write there. No template grants these. */
const INSTALL_FOLDERS = [
  "/usr/bin",
  "/usr/local/bin",
  "/opt/homebrew/bin",
  "/home/linuxbrew/.linuxbrew/bin",
  "/run/current-system/sw/bin",
  ".local/bin",
  "bin",
  ".nix-profile/bin",
  ".guix-profile/bin",
];
const STORE = /^\/(nix|gnu)\/store\/[^/]+\/bin$/;

function may(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

/** Whether the user neither owns nor may write to the path or any of its parent directories. */
function isFixed(path: string): boolean {
  if (lstatSync(path).uid === process.geteuid?.() || may(path, constants.W_OK)) return false;
  return path === dirname(path) || isFixed(dirname(path));
}

const isSystems = (path: string) => isFixed(path) && isFixed(realpathSync(path));

function isInstalled(path: string): boolean {
  const folder = dirname(path);
  return STORE.test(folder) || INSTALL_FOLDERS.some((known) => resolve(homedir(), known) === folder);
}

export function findProgram(): string {
  const candidates = (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder))
    .map((folder) => join(folder, "picket"))
    .filter((path) => may(path, constants.X_OK));
  const found = candidates.find(isSystems) ?? candidates.find(isInstalled);
  // A package manager's symlink outlives an upgrade, and its target doesn't.
  if (found) return isInstalled(found) ? found : realpathSync(found);
  if (!candidates.length) throw new Error("picket is not on PATH; install it, or start Pi with --no-picket");
  throw new Error(
    `the only picket is ${candidates[0]}, where a sandboxed command could replace it; ` +
      "install picket in /usr/local/bin or ~/.local/bin",
  );
}
