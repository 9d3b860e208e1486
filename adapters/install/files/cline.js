// Cline's plugin. It sends what Cline sends to a hook file, and reads the same answers. But a refusal
// skips one call where a hook file's would end the run, and a result can be replaced.

import { writeSync } from "node:fs";

/** @typedef {{ cancel?: boolean, errorMessage?: string, context?: string, overrideInput?: unknown, output?: unknown }} Answer */
/** @typedef {{ agentId: string, parentAgentId?: string, messages: { role: string, content: Part[] }[] }} Snapshot */
/** @typedef {{ snapshot: Snapshot, toolCall: { toolName: string }, input: unknown }} ToolCall */

const PATIENCE_MS = 2700;

/** What every payload has. Cline loads the plugin anew for each session. */
let session = {};

/**
 * Cline waits 3 seconds for a plugin, and turns off one that is often late. A slow hook is left to
 * finish, so that what it caches makes the next one quick.
 * @type {(payload: object, refusal?: Answer) => Promise<Answer>}
 */
function judge(payload, refusal) {
  return new Promise((resolve) => {
    const timer = setTimeout(() => resolve(unanswered(refusal)), PATIENCE_MS);
    hook(payload, refusal).then(resolve).finally(() => clearTimeout(timer));
  });
}

/** @type {(hookName: string, snapshot: Snapshot) => object} */
function occasion(hookName, { agentId, parentAgentId }) {
  return { ...session, hookName, agent_id: agentId, parent_agent_id: parentAgentId };
}

/** @type {(api: unknown, context: { session?: { sessionId?: string }, cwd?: string }) => void} */
function setup(_, context) {
  session = { plugin: true, taskId: context.session?.sessionId, workspaceRoots: [context.cwd] };
}

/** @param {{ snapshot: Snapshot }} run */
async function beforeRun({ snapshot }) {
  const last = snapshot.messages.at(-1);
  if (last?.role !== "user") return undefined;
  const text = last.content.map((part) => part.text ?? "").join("\n");
  const prompt = text.replace(/<\/?user_input\b[^>]*>/g, "");
  const answer = await judge({ ...occasion("prompt_submit", snapshot), userPromptSubmit: { prompt } });
  // Cline shows neither the reason nor what a plugin gives to `console`.
  if (answer.cancel) writeSync(2, `${answer.errorMessage}\n`);
  return { stop: answer.cancel, reason: answer.errorMessage, appendContext: answer.context };
}

/** @param {ToolCall} call */
async function beforeTool({ snapshot, toolCall, input }) {
  const payload = { ...occasion("tool_call", snapshot), tool_call: { name: toolCall.toolName, input } };
  const answer = await judge(payload, { cancel: true, errorMessage: NO_ANSWER });
  return { skip: answer.cancel, reason: answer.errorMessage, input: answer.overrideInput, appendContext: answer.context };
}

/** @param {ToolCall & { result: { output: unknown, isError?: boolean } }} call */
async function afterTool({ snapshot, toolCall, input, result }) {
  const tool_result = { name: toolCall.toolName, input, output: result.output, error: result.isError || undefined };
  const { output, context } = await judge({ ...occasion("tool_result", snapshot), tool_result });
  return { result: output === undefined ? undefined : { ...result, output }, appendContext: context };
}

export default {
  name: "token-guard",
  manifest: { capabilities: ["hooks"] },
  setup,
  hooks: { beforeRun, beforeTool, afterTool },
};
