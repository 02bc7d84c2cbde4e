// Calls of the picket program. Each one reads the policy afresh, so an edit holds from the next.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { findProgram } from "./program.ts";

export type Kind = "read" | "write" | "command";

export interface Verdict {
  allowed: boolean;
  kind?: Kind;
  subject?: string;
  rule?: string;
  pattern?: string;
  source?: string;
  suggestion?: string;
  error?: string;
}

/** What `picket allow` takes. */
export interface Grant {
  kind: string;
  value: string;
}

/** With this, picket protects Pi's extensions, skills, prompts and settings. */
const AS_PI = { PICKET_AGENT: "pi" };
const TIMEOUT_MS = 60_000;

const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

/** The grant in a verdict's remedy. A protected path or a managed rule has none. */
export function grantFor(verdict: Verdict): Grant | undefined {
  const [, kind, word] = /^picket allow (\w+) (?:-- )?(.+)$/.exec(verdict.suggestion ?? "") ?? [];
  if (!kind || !word) return undefined;
  return { kind, value: word.startsWith("'") ? word.slice(1, -1).replaceAll("'\\''", "'") : word };
}

export class Picket {
  private found: string | undefined;

  /** Looked for until it is found, and then kept, so that no command can put another in its way. */
  private get program(): string {
    return (this.found ??= findProgram());
  }

  /** Rejects if picket fails and has printed no answer. */
  run(cwd: string, words: string[], input = ""): Promise<{ stdout: string; stderr: string }> {
    const options = { cwd, env: { ...process.env, ...AS_PI }, timeout: TIMEOUT_MS, maxBuffer: 1 << 26 };
    return new Promise((resolve, reject) => {
      const child = execFile(this.program, words, options, (error, stdout, stderr) =>
        error && !stdout ? reject(new Error(stderr.trim() || error.message)) : resolve({ stdout, stderr }),
      );
      child.stdin?.on("error", () => {}).end(input);
    });
  }

  async check(cwd: string, kind: Kind, subjects: string[]): Promise<Verdict[]> {
    const input = subjects.map((subject) => `${JSON.stringify({ kind, subject, cwd })}\n`).join("");
    const { stdout } = await this.run(cwd, ["check", "--stdin", "--unsandboxed", "--trusted-only"], input);
    const verdicts = stdout.split("\n").filter(Boolean).map((line) => JSON.parse(line) as Verdict);
    if (verdicts.length !== subjects.length) throw new Error("picket check left a question unanswered");
    return verdicts;
  }

  /** A shell command that runs `command` in the session's sandbox. Each set of grants has a sandbox of its own. */
  wrap(command: string, grants: Grant[], session: string): string {
    const variables = Object.entries(AS_PI).map(([name, value]) => `${name}=${value}`);
    const flags = grants.map(({ kind, value }) => quote(`--allow-${kind}=${value}`));
    const digest = createHash("sha256").update([session, ...flags].join("\n")).digest("hex");
    flags.push("--conversation", `pi-${digest.slice(0, 12)}`);
    return [...variables, quote(this.program), "--trusted-only", ...flags, "-c", quote(command)].join(" ");
  }
}
