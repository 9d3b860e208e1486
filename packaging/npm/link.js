// Makes the command `tg` the native program, so that a hook which finds it on PATH starts no Node.
// Other package managers, and npm on Windows, give tg.js to Node whatever it holds.

const { renameSync, symlinkSync } = require("node:fs");
const { join, relative } = require("node:path");

const binary = require("./binary.js").find();
if (binary && process.platform !== "win32" && process.env.npm_config_user_agent?.startsWith("npm/")) {
  const draft = join(__dirname, "tg.link");
  try {
    symlinkSync(relative(__dirname, binary), draft);
    renameSync(draft, join(__dirname, "tg.js"));
  } catch {
    // tg.js does the same job, more slowly.
  }
}
