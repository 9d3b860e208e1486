// OpenCode's plugin. One default export serves OpenCode 1 and 2.

/** @typedef {{ decision?: string, reason?: string, note?: string, output?: string }} Answer */
/** @typedef {{ tool: string, sessionID: string }} ToolCall */

/** The hooks of one project. */
class Guard {
  /**
   * Notes on calls that are running, by call id. Text can be added only to a result.
   * @type {Map<string, string>}
   */
  notes = new Map();

  /**
   * @param {number} opencode The major version.
   * @param {string} cwd
   */
  constructor(opencode, cwd) {
    this.base = { opencode, cwd };
  }

  /**
   * Throws if `payload` is refused, which is how a plugin stops a call.
   * @param {string} event
   * @param {object} payload
   * @returns {Promise<Answer>}
   */
  async judge(event, payload) {
    const refusal = event === "tool.execute.before" ? { decision: "deny", reason: NO_ANSWER } : undefined;
    const answer = await hook({ ...this.base, event, ...payload }, refusal);
    if (answer.decision === "deny") throw new Error(answer.reason);
    return answer;
  }

  /**
   * @param {ToolCall} call
   * @param {string} id
   * @param {unknown} args
   * @returns {Promise<void>}
   */
  async before({ tool, sessionID }, id, args) {
    const { note } = await this.judge("tool.execute.before", { tool, sessionID, args });
    if (note) this.notes.set(id, note);
  }

  /**
   * @param {ToolCall} call
   * @param {string} id
   * @param {unknown} args
   * @param {string | Part[]} output
   * @param {unknown} [exit] A command's exit code.
   * @returns {Promise<string | Part[]>} The output or its replacement, with any notes after it.
   */
  async after({ tool, sessionID }, id, args, output, exit) {
    const answer = await this.judge("tool.execute.after", { tool, sessionID, args, output, exit });
    const kept = answer.output === undefined ? output : replaced(output, answer.output);
    const text = [this.notes.get(id), answer.note].filter(Boolean).join("\n");
    this.notes.delete(id);
    if (!text) return kept;
    return typeof kept === "string" ? `${kept}\n\n${text}` : [...kept, { type: "text", text }];
  }
}

/**
 * `output` with `text` in the place of all its text.
 * @param {string | Part[]} output
 * @param {string} text
 * @returns {string | Part[]}
 */
function replaced(output, text) {
  if (typeof output === "string") return text;
  return [{ type: "text", text }, ...output.filter((part) => part.text === undefined)];
}

/**
 * OpenCode 1. An MCP tool's result has `content` in place of `output`.
 * @param {{ directory: string }} context
 */
async function server({ directory }) {
  const guard = new Guard(1, directory);
  return {
    /** @type {(call: ToolCall & { callID: string }, input: { args: unknown }) => Promise<void>} */
    "tool.execute.before": (call, { args }) => guard.before(call, call.callID, args),
    /**
     * @param {ToolCall & { callID: string, args: unknown }} call
     * @param {{ output?: string | Part[], content?: string | Part[], metadata?: { exit?: unknown } } | undefined} result
     */
    "tool.execute.after": async (call, result) => {
      if (!result) return;
      const key = result.output === undefined ? "content" : "output";
      result[key] = await guard.after(call, call.callID, call.args, result[key] ?? [], result.metadata?.exit);
    },
    /** @type {(input: { sessionID: string }) => Promise<unknown>} */
    "experimental.session.compacting": ({ sessionID }) => guard.judge("compact", { sessionID }),
    /** @type {(input: { sessionID: string }, message: { parts: Part[] }) => Promise<void>} */
    "chat.message": async ({ sessionID }, { parts }) => {
      await guard.judge("prompt", { sessionID, prompt: parts.map((part) => part.text).join("\n") });
    },
  };
}

/**
 * @template Event
 * @typedef {{ hook(name: string, handler: (event: Event) => Promise<unknown>): unknown }} Hooks
 */

/**
 * OpenCode 2.
 * @param {{
 *   location: { directory: string },
 *   tool?: Hooks<ToolCall & { id: string, input: unknown, result?: { content?: string | Part[] } }>,
 *   session: Hooks<{ sessionID: string, prompt: { text: string } }>,
 * }} context
 * @returns {Promise<void>}
 */
async function setup({ location, tool, session }) {
  // Late releases of OpenCode 1 call this too, with no tools to hook.
  if (!tool?.hook) return;
  const guard = new Guard(2, location.directory);
  await tool.hook("execute.before", (call) => guard.before(call, call.id, call.input));
  await tool.hook("execute.after", async (call) => {
    const before = call.result?.content ?? [];
    const content = await guard.after(call, call.id, call.input, before);
    if (call.result && content !== before) call.result = { ...call.result, content };
  });
  await session.hook("prompt", ({ sessionID, prompt }) =>
    guard.judge("prompt", { sessionID, prompt: prompt.text }),
  );
}

export default { id: "token-guard", server, setup };
