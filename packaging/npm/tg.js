#!/usr/bin/env node
// Starts the native `tg`, which npm installs as an optional package for this system.

const { spawnSync } = require("node:child_process");
const { lstatSync, renameSync, symlinkSync } = require("node:fs");
const { signals } = require("node:os").constants;
const { relative } = require("node:path");

function find() {
  const name = `@token-guard/${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/bin/tg${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    console.error(`error: the package ${name} is missing.`);
    console.error("Install token-guard again with its optional dependencies, or build tg with cargo.");
    // A harness takes exit code 2 for a refusal.
    process.exit(1);
  }
}

/**
 * Replaces this file with a link to `binary`, so that a hook which finds `tg` on PATH starts no Node.
 * An install script could do it sooner, but package managers no longer run those unasked.
 * @param {string} binary
 */
function stepAside(binary) {
  const draft = `${__filename}.${process.pid}`;
  try {
    // A command that is no link is a wrapper, which gives this file to Node whatever it holds.
    if (!lstatSync(process.argv[1]).isSymbolicLink()) return;
    symlinkSync(relative(__dirname, binary), draft);
    renameSync(draft, __filename);
  } catch {
    // This file goes on doing the job, more slowly.
  }
}

const binary = find();
stepAside(binary);
// Ctrl-C reaches tg too, and this process must outlast it.
process.on("SIGINT", () => {});
const { error, signal, status } = spawnSync(binary, process.argv.slice(2), { stdio: "inherit" });
if (error) console.error(`error: ${binary} cannot be started: ${error.message}`);
process.exit(signal ? 128 + signals[signal] : (status ?? 1));
