// Runs Pi's commands in picket's sandbox, and holds its file tools to the same policy.
import {
  createLocalBashOperations,
  type ExtensionAPI,
  type ExtensionContext,
  type ToolCallEvent,
  type ToolResultEvent,
} from "@earendil-works/pi-coding-agent";
import { Gate, messageOf, printable } from "./gate.ts";
import * as log from "./log.ts";
import { filesNamedBy, locate, locateExisting } from "./paths.ts";
import { type Kind, Picket } from "./picket.ts";

const FILE_TOOLS = new Map<string, Kind>([
  ["read", "read"],
  ["grep", "read"],
  ["find", "read"],
  ["ls", "read"],
  ["write", "write"],
  ["edit", "write"],
]);
const USAGE = "/picket [show | reload | init | log [N] | allow KIND VALUE]";

class Extension {
  private readonly picket = new Picket();
  private gate = new Gate(this.picket);
  private offeredPolicy = false;

  constructor(private readonly pi: ExtensionAPI) {}

  /** Why nothing is wrapped or gated, if that is so. */
  get idle(): string | undefined {
    if (this.pi.getFlag("no-picket")) return "off";
    return process.env.FENCE_SANDBOX === "1" ? "around Pi" : undefined;
  }

  private async hasPolicy(context: ExtensionContext): Promise<boolean> {
    return (await this.picket.run(context.cwd, ["config", "show"])).stdout.trim() !== "{}";
  }

  async showStatus(context: ExtensionContext): Promise<void> {
    if (!context.hasUI) return;
    const state = this.idle ?? (await this.hasPolicy(context).then((has) => (has ? "on" : "no policy"), () => "error"));
    context.ui.setStatus("picket", `picket: ${state}${this.gate.blocks ? `, ${this.gate.blocks} blocked` : ""}`);
  }

  async reset(context: ExtensionContext): Promise<void> {
    this.gate = new Gate(this.picket);
    await this.showStatus(context);
  }

  private async scaffold(context: ExtensionContext): Promise<string> {
    return (await this.picket.run(context.cwd, ["config", "init", "--project"])).stdout;
  }

  private async offerPolicy(context: ExtensionContext): Promise<void> {
    if (this.offeredPolicy || !context.hasUI) return;
    this.offeredPolicy = true;
    if (await this.hasPolicy(context).catch(() => true)) return;
    const question = "Without one, nothing can be written or fetched. Write fence.jsonc for this project?";
    if (await context.ui.confirm("picket has no policy here", question))
      context.ui.notify((await this.scaffold(context)).trim(), "info");
  }

  private async admit(context: ExtensionContext, kind: Kind, subject: string) {
    try {
      await this.offerPolicy(context);
      return await this.gate.admit(context, kind, subject);
    } finally {
      await this.showStatus(context);
    }
  }

  async wrap(context: ExtensionContext, command: string): Promise<string> {
    const grants = await this.admit(context, "command", command);
    return this.picket.wrap(command, grants, context.sessionManager.getSessionId());
  }

  async gateCall(event: ToolCallEvent, context: ExtensionContext): Promise<void> {
    const input = event.input as { command: string; path?: string };
    const kind = FILE_TOOLS.get(event.toolName);
    const find = event.toolName === "write" ? locate : locateExisting;
    if (event.toolName === "bash") input.command = await this.wrap(context, input.command);
    if (event.toolName === "powershell") throw new Error("picket can't sandbox this tool. Use bash.");
    if (!kind) return;
    // Pi is given the very path that is judged, whatever else it might make of the model's spelling.
    input.path = find(input.path || ".", context.cwd);
    await this.admit(context, kind, input.path);
  }

  /** The text of a search's result, less the lines of files that may not be read. */
  async sift(event: ToolResultEvent, context: ExtensionContext): Promise<string | undefined> {
    const folder = locateExisting(String(event.input.path || "."), context.cwd);
    const lines = event.content.flatMap((part) => (part.type === "text" ? part.text.split("\n") : []));
    const named = lines.map((line) => filesNamedBy(line, folder));
    const files = [...new Set(named.flatMap((found) => found ?? []))];
    const verdicts = files.length ? await this.picket.check(context.cwd, "read", files) : [];
    const hidden = new Set(verdicts.flatMap((verdict, i) => (verdict.allowed || this.gate.covers(verdict) ? [] : files[i])));
    const kept = lines.filter((_, i) => named[i]?.every((file) => !hidden.has(file)));
    if (kept.length === lines.length) return undefined;
    return kept.join("\n").trim() || "No matches found";
  }

  async command(line: string, context: ExtensionContext): Promise<string> {
    const [, verb, first = "", rest = ""] = /^\s*(\S*)\s*(\S*)\s*(.*?)\s*$/s.exec(line) ?? [];
    if (verb === "init") return this.scaffold(context);
    if (verb === "allow" && rest) return this.gate.store(context, { kind: first, value: rest });
    if (verb === "log") {
      const count = /^[1-9]\d{0,3}$/.test(first) ? first : "10";
      const { stdout } = await this.picket.run(context.cwd, ["log", count]);
      return ["Pi's tools:", ...log.tail(Number(count)), "In the sandbox:", stdout].join("\n");
    }
    if (verb === "reload") await this.reset(context);
    else if (verb && verb !== "show") return USAGE;
    const { stdout, stderr } = await this.picket.run(context.cwd, ["config", "show"]);
    const grants = this.gate.granted.map(({ kind, value }) => `For this conversation: ${kind} ${value}`);
    return [stderr.trim(), stdout.trim(), ...grants].join("\n");
  }
}

// Pi carries on when a handler of results or of ! commands throws, so none of these does.
export default function (pi: ExtensionAPI): void {
  const extension = new Extension(pi);
  pi.registerFlag("no-picket", { type: "boolean", description: "Run commands and file tools with no sandbox" });
  pi.on("session_start", (_, context) => extension.reset(context));

  pi.on("tool_call", async (event, context) => {
    if (extension.idle) return undefined;
    return extension.gateCall(event, context).then(
      () => undefined,
      (error) => ({ block: true, reason: messageOf(error) }),
    );
  });

  pi.on("tool_result", async (event, context) => {
    if (extension.idle || event.toolName !== "grep" || event.isError) return undefined;
    const text = await extension.sift(event, context).catch(messageOf);
    return text === undefined ? undefined : { content: [{ type: "text", text }], details: {} };
  });

  pi.on("user_bash", (_, context) => {
    if (extension.idle) return undefined;
    const local = createLocalBashOperations();
    return {
      operations: {
        exec: async (command, cwd, options) => local.exec(await extension.wrap(context, command), cwd, options),
      },
    };
  });

  pi.registerCommand("picket", {
    description: `The sandbox's policy and log: ${USAGE}`,
    handler: async (line, context) => {
      const show = (text: string, type: "info" | "error") =>
        context.ui.notify(text.trim().split("\n").map(printable).join("\n"), type);
      await extension.command(line, context).then(
        (text) => show(text, "info"),
        (error) => show(messageOf(error), "error"),
      );
      await extension.showStatus(context);
    },
  });
}
