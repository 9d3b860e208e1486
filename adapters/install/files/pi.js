// Pi's extension.

/** @typedef {{ decision?: string, reason?: string, note?: string, warning?: string, input?: object, content?: Part[] }} Answer */
/** @typedef {{ toolName: string, toolCallId: string, parentToolCallId?: string, input: Record<string, unknown> }} ToolCall */
/**
 * @typedef {object} Context
 * @property {string} cwd
 * @property {boolean} hasUI
 * @property {{ getSessionId(): string }} sessionManager
 * @property {{ confirm(title: string, text: string): Promise<boolean>, notify(text: string, level: string): void }} ui
 */
/** @typedef {{ on<Event>(name: string, handler: (event: Event, context: Context) => Promise<unknown>): void }} Pi */

const NAME = "token-guard";

/**
 * Notes that wait for the next prompt or result, since nothing else can carry text to the model.
 * @type {string[]}
 */
const notes = [];
/** What the agent said last. */
let reply = "";

/**
 * @param {string} event
 * @param {object} payload
 * @param {Context} context
 * @param {Answer} [refusal]
 * @returns {Promise<Answer>}
 */
async function judge(event, payload, context, refusal) {
  const { cwd, hasUI, sessionManager } = context;
  const answer = await hook({ pi: 1, event, sessionId: sessionManager.getSessionId(), cwd, hasUI, ...payload }, refusal);
  if (answer.note) notes.push(answer.note);
  if (answer.warning) tell(answer.warning, context);
  return answer;
}

/** @type {(text: string, context: Context) => void} */
function tell(text, { hasUI, ui }) {
  if (hasUI) ui.notify(text, "warning");
  else console.error(text);
}

/**
 * A call as it will run. Pi's file tools drop an `@` before a path.
 * @param {ToolCall} call
 */
function described({ toolName, parentToolCallId, input }) {
  const isMarked = typeof input.path === "string" && input.path.startsWith("@") && !toolName.startsWith("mcp__");
  return { toolName, parentToolCallId, input: isMarked ? { ...input, path: String(input.path).slice(1) } : input };
}

/** @type {(call: ToolCall, context: Context) => Promise<unknown>} */
async function beforeCall(call, context) {
  const refusal = { decision: "deny", reason: NO_ANSWER };
  const { decision, reason = "", input } = await judge("tool_call", described(call), context, refusal);
  if (decision === "deny") return { block: true, reason };
  if (decision === "ask" && !(await context.ui.confirm("Run this call?", reason))) {
    return { block: true, reason: `The user said no. ${reason}` };
  }
  // Pi keeps its own reference to the arguments.
  for (const key of input ? Object.keys(call.input) : []) delete call.input[key];
  Object.assign(call.input, input);
  return undefined;
}

/** @type {(result: ToolCall & { content: Part[], isError: boolean }, context: Context) => Promise<unknown>} */
async function afterCall(result, context) {
  const { content, isError } = result;
  const answer = await judge("tool_result", { ...described(result), content, isError }, context);
  // The result of a call that a script made goes to that script, and not to the model.
  if (result.parentToolCallId || !(answer.content || notes.length)) return undefined;
  return { content: [...(answer.content ?? content), ...notes.splice(0).map((text) => ({ type: "text", text }))] };
}

/** @type {(input: { text: string, source: string }, context: Context) => Promise<unknown>} */
async function onPrompt({ text, source }, context) {
  const { decision, reason = "" } = await judge("input", { text, source }, context);
  if (decision !== "deny") return undefined;
  tell(reason, context);
  return { action: "handled" };
}

/** @type {() => Promise<unknown>} */
async function beforeRun() {
  const content = notes.splice(0).join("\n");
  return content ? { message: { customType: NAME, content, display: false } } : undefined;
}

/** @type {(event: { message: { role: string, content: Part[] } }) => Promise<void>} */
async function afterMessage({ message }) {
  if (message.role === "assistant") reply = message.content.map((part) => part.text ?? "").join("");
}

/** @type {(event: { entries: object[] }, context: Context) => Promise<unknown>} */
async function beforeFinish({ entries }, context) {
  const { decision, reason } = await judge("agent_before_settle", { reply }, context);
  if (decision !== "deny") return undefined;
  const entry = { type: "custom_message", customType: NAME, content: reason, display: true };
  return { entries: [...entries, entry], continue: true };
}

/** @type {(event: { type: string, reason: string }, context: Context) => Promise<void>} */
async function onSession({ type, reason }, context) {
  await judge(type, { reason }, context);
}

/** @param {Pi} pi */
export default function (pi) {
  pi.on("session_start", onSession);
  pi.on("session_compact", onSession);
  pi.on("input", onPrompt);
  pi.on("before_agent_start", beforeRun);
  pi.on("tool_call", beforeCall);
  pi.on("tool_result", afterCall);
  pi.on("message_end", afterMessage);
  pi.on("agent_before_settle", beforeFinish);
}
