// Puts OpenCode's tool calls to picket. Written by `picket hooks install --opencode`, which
// replaces any change made here.
import { spawn } from "node:child_process";

const COMMAND = ["picket", "--opencode-pre-tool-use"];
const TIMEOUT_MS = 60_000;

function ask(event) {
  return new Promise((resolve, reject) => {
    const child = spawn(COMMAND[0], COMMAND.slice(1));
    // Not spawn's own timeout, which keeps the agent from exiting if picket could not be started.
    const timer = setTimeout(() => child.kill(), TIMEOUT_MS).unref();
    child.on("close", () => clearTimeout(timer));
    const said = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"])
      child[stream].setEncoding("utf8").on("data", (text) => (said[stream] += text));
    const failed = (cause) => reject(new Error(`picket could not judge this call: ${cause}`));
    child.on("error", (error) => failed(error.message));
    child.on("close", (status, signal) =>
      status === 0 ? resolve(said.stdout) : failed(said.stderr.trim() || (signal ?? status)),
    );
    child.stdin.on("error", () => {}).end(JSON.stringify(event));
  });
}

// OpenCode matches its permission rules against the wrapped command, in which "git push *" finds
// nothing. Each rule that asks or denies gets a twin that looks inside. The last match wins.
function mirrorRules(rules, action) {
  return Object.keys(rules)
    .filter((pattern) => pattern !== "*" && rules[pattern] === action)
    .flatMap((pattern) => [" ", "'", ";", "&", "|", "(", "`", "\n", "\t"].map((before) => [before, pattern]))
    .map(([before, pattern]) => `* -c*${before}${pattern.replace(/ \*$/, "")}*`)
    .map((twin) => [twin, action]);
}

function keepRestrictions(permission) {
  const rules = permission?.bash;
  if (!rules || typeof rules !== "object") return;
  const asks = rules["*"] === "deny" ? [] : mirrorRules(rules, "ask");
  Object.assign(rules, Object.fromEntries([...asks, ...mirrorRules(rules, "deny")]));
}

// Throws if the call is denied, and wraps its command in place.
async function judge(tool, input, cwd, session) {
  const text = await ask({ tool_name: tool, tool_input: input, cwd, session_id: session });
  if (!text) return;
  const reply = JSON.parse(text);
  if (reply.decision !== "wrap") throw new Error(reply.reason);
  input.command = reply.tool_input.command;
}

// A subagent has a session of its own, but is part of its parent's conversation.
function conversationFinder(getSession) {
  const known = new Map();
  return async function find(id) {
    if (!id || known.has(id)) return known.get(id);
    const parent = await getSession(id).then((session) => (session?.data ?? session)?.parentID, () => undefined);
    known.set(id, parent ? await find(parent) : id);
    return known.get(id);
  };
}

// OpenCode 1.
export const Picket = async ({ directory, client }) => {
  const conversationOf = conversationFinder(async (id) => client.session.get({ path: { id } }));
  return {
    config: async (config) => {
      if (process.env.FENCE_SANDBOX === "1") return;
      for (const holder of [config, ...Object.values(config.agent ?? {})])
        keepRestrictions(holder?.permission);
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) =>
      judge(tool, args, directory, await conversationOf(sessionID)),
  };
};

// Whether a rule that asks or denies matches at the start of some word of the command.
function restricts(rules, effect, command) {
  return rules.some((rule) => {
    if (rule.action !== "shell" || rule.effect !== effect || rule.resource === "*") return false;
    const literal = rule.resource.replace(/ \*$/, "").replace(/[.+^${}()|[\]\\]/g, "\\$&");
    const pattern = literal.replaceAll("*", ".*").replaceAll("?", ".");
    return new RegExp(`(^|[\\s'";&|(\`])${pattern}(?![\\w-])`, "s").test(command);
  });
}

// OpenCode 2.
async function setup(context) {
  const conversationOf = conversationFinder(async (sessionID) => context.session.get({ sessionID }));
  const unwrapped = new Map(); // the command of each wrapped call that is under way
  await context.tool.hook("execute.before", async ({ tool, input, sessionID, id }) => {
    // This tool's code runs within OpenCode. The tools that it calls come here, but its fetch doesn't.
    if (tool === "execute" && process.env.FENCE_SANDBOX !== "1" && /(?<![.\w])fetch\b|globalThis/.test(input.code))
      throw new Error("picket can't judge fetch in code. Use webfetch, or curl in the shell.");
    const command = input?.command;
    await judge(tool, input, context.location.directory, await conversationOf(sessionID));
    if (input?.command !== command) unwrapped.set(id, command);
  });
  await context.tool.hook("execute.after", async ({ id }) => void unwrapped.delete(id));
  await context.permission.hook("evaluate", async (request) => {
    const command = unwrapped.get(request.source?.id);
    if (request.action !== "shell" || command === undefined) return;
    const agent = await context.agent.get({ agentID: request.agent });
    const { permissions } = agent.data ?? agent;
    request.effect = ["deny", "ask"].find((effect) => restricts(permissions, effect, command)) ?? request.effect;
  });
}

export default { id: "picket", server: Picket, setup };
