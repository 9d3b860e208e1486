#!/usr/bin/env node
// Starts the native `tg`, where link.js could not put that in this file's place.

const { spawnSync } = require("node:child_process");
const { signals } = require("node:os").constants;

const binary = require("./binary.js").find();
if (!binary) {
  const system = `${process.platform}-${process.arch}`;
  console.error(`error: the package @token-guard/${system} is missing.`);
  console.error("Install token-guard again with its optional dependencies, or build tg with cargo.");
  // A harness takes exit code 2 for a refusal.
  process.exit(1);
}
// Ctrl-C reaches tg too, and this process must outlast it.
process.on("SIGINT", () => {});
const { error, signal, status } = spawnSync(binary, process.argv.slice(2), { stdio: "inherit" });
if (error) console.error(`error: ${binary} cannot be started: ${error.message}`);
process.exit(signal ? 128 + signals[signal] : (status ?? 1));
