// Which file Pi's tools would open for the path that a model gave.
import { existsSync, lstatSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const WIDE_SPACES = /[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g;

/** Absolute, and such that Pi reads it as it stands. */
export function locate(given: string, cwd: string): string {
  return resolve(cwd, given.startsWith("file://") ? fileURLToPath(given) : given.replace(/^~(?=\/|$)/, homedir));
}

function macSpellings(path: string): string[] {
  const decomposed = path.normalize("NFD");
  const curly = [path, decomposed].map((text) => text.replaceAll("'", "\u2019"));
  return [path, path.replace(/ (?=[AP]M\.)/gi, "\u202f"), decomposed, ...curly];
}

/** For a file that is missing, every tool but write tries the spellings that macOS gives to names. */
export function locateExisting(given: string, cwd: string): string {
  const path = locate(given, cwd);
  const spellings = [path, path.replace(WIDE_SPACES, " ")].flatMap(macSpellings);
  return spellings.find((spelling) => lstatSync(spelling, { throwIfNoEntry: false })) ?? path;
}

/**
 * Every file that a line of grep's output, `NAME:7: text` or `NAME-7- text`, could be about.
 * Undefined if it is about one that can't be found, since Pi garbles some names.
 */
export function filesNamedBy(line: string, folder: string): string[] | undefined {
  const names = [...line.matchAll(/([:-])\d+\1 /g)].map(({ index }) => line.slice(0, index));
  const files = names.map((name) => `${folder}/${name}`).filter(existsSync);
  return files.length || !names.length || statSync(folder).isFile() ? files : undefined;
}
