// {mark}
// Hands a harness's events to `tg hook`.

import { execFile } from "node:child_process";

/** @typedef {{ type: string, text?: string }} Part */

/** @type {string[]} */
const [PROGRAM = "tg", ...ARGUMENTS] = ["{argv}"];
/** @type {string} */
const ON_ERROR = "{on_error}";
const NO_ANSWER = "token-guard did not answer, and on_error is deny";

/**
 * The hook's answer to `payload`. It never throws, since a harness may take that for a refusal.
 * @template Answer
 * @param {object} payload
 * @param {Answer} [refusal] The answer if the hook is missing or fails, and `ON_ERROR` is "deny".
 * @returns {Promise<Partial<Answer>>}
 */
async function hook(payload, refusal) {
  try {
    const stdout = await new Promise((resolve, reject) => {
      const input = JSON.stringify(payload);
      const options = { timeout: 10_000, maxBuffer: Number.POSITIVE_INFINITY };
      const child = execFile(PROGRAM, ARGUMENTS, options, (error, text) => (error ? reject(error) : resolve(text)));
      child.stdin?.on("error", () => {});
      child.stdin?.end(input);
    });
    return JSON.parse(stdout || "{}");
  } catch {
    return unanswered(refusal);
  }
}

/** @type {<Answer>(refusal?: Answer) => Partial<Answer>} */
function unanswered(refusal) {
  return (ON_ERROR === "deny" && refusal) || {};
}
