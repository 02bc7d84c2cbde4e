// Decides one call: by the policy, then by this conversation's grants, then by the user.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import * as log from "./log.ts";
import { type Grant, grantFor, type Kind, type Picket, type Verdict } from "./picket.ts";

const CHOICES = { Deny: "", "Allow once": "once", "Allow for this conversation": "conversation", "Always allow": "always" };

/** Its message is the verdict, as JSON. */
export class Blocked extends Error {
  constructor(verdict: Verdict) {
    super(JSON.stringify(verdict));
  }
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** A model's text must not redraw the question that is asked about it. */
export const printable = (text: string) =>
  text.replace(/[\p{Cc}\p{Cf}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);

export class Gate {
  /** Each with the subject for which it was given. */
  granted: (Grant & { subject?: string })[] = [];
  blocks = 0;

  constructor(private readonly picket: Picket) {}

  covers(verdict: Verdict): boolean {
    const wanted = grantFor(verdict);
    return this.granted.some(
      ({ kind, value, subject }) => kind === wanted?.kind && (value === wanted.value || subject === verdict.subject),
    );
  }

  /** Gives the grants that the call may use, or throws Blocked. */
  async admit(context: ExtensionContext, kind: Kind, subject: string): Promise<Grant[]> {
    const verdict = await this.judge(context, kind, subject);
    if (verdict.allowed || this.covers(verdict)) return this.granted;
    const grant = grantFor(verdict);
    const span = grant && context.hasUI ? await this.ask(context, verdict) : "";
    if (!grant || !span) {
      this.blocks++;
      this.record(context, { event: "block", ...verdict });
      throw new Blocked(verdict);
    }
    if (span === "always") await this.store(context, grant);
    else this.record(context, { event: "grant", span, ...grant });
    if (span === "conversation") this.granted.push({ ...grant, subject: verdict.subject });
    return span === "once" ? [...this.granted, grant] : this.granted;
  }

  async store(context: ExtensionContext, grant: Grant): Promise<string> {
    const { stdout } = await this.picket.run(context.cwd, ["allow", grant.kind, "--", grant.value]);
    this.record(context, { event: "grant", span: "always", ...grant });
    return stdout;
  }

  private async judge(context: ExtensionContext, kind: Kind, subject: string): Promise<Verdict> {
    try {
      const [verdict] = await this.picket.check(context.cwd, kind, [subject]);
      return { allowed: false, kind, subject, ...verdict };
    } catch (error) {
      return { allowed: false, kind, subject, error: messageOf(error) };
    }
  }

  private async ask(context: ExtensionContext, verdict: Verdict): Promise<string> {
    const rule = verdict.pattern ? `${verdict.rule} "${verdict.pattern}"` : "no rule allows it";
    const lines = [`picket denied: ${verdict.kind} ${verdict.subject} (${rule})`, `To allow it: ${verdict.suggestion}`];
    const choice = await context.ui.select(lines.map(printable).join("\n"), Object.keys(CHOICES));
    return Object.entries(CHOICES).find(([label]) => label === choice)?.[1] ?? "";
  }

  private record(context: ExtensionContext, entry: object): void {
    try {
      log.append({ cwd: context.cwd, ...entry });
    } catch (error) {
      context.ui.notify(`picket can't write its log: ${messageOf(error)}`, "warning");
    }
  }
}
