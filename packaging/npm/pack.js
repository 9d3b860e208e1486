// Packs the main npm package, or with BINARY the package for this system. Run it in the root.
//
//   node packaging/npm/pack.js DIRECTORY [BINARY]

const { execSync } = require("node:child_process");
const { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { basename, join, resolve } = require("node:path");

const SYSTEMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-x64"];

const [destination = ".", binary] = process.argv.slice(2);
const main = JSON.parse(readFileSync(join(__dirname, "package.json"), "utf8"));
const crates = JSON.parse(execSync("cargo metadata --no-deps --format-version 1", { encoding: "utf8" })).packages;
const { version, description, keywords, license } = crates.find(
  (/** @type {{ name: string }} */ crate) => crate.name === main.name,
);
const repository = { type: "git", url: `git+${process.env.TG_RELEASE_SOURCE}.git` };
const shared = { version, description, keywords, license, repository };

const folder = mkdtempSync(join(tmpdir(), "tg-npm-"));
const add = (/** @type {string} */ file, below = "") => cpSync(file, join(folder, below, basename(file)));
let manifest;
if (binary) {
  const { platform, arch } = process;
  manifest = { name: `@${main.name}/${platform}-${arch}`, os: [platform], cpu: [arch], preferUnplugged: true };
  add(binary, "bin");
  add("target/extras/THIRD-PARTY-LICENSES");
} else {
  const natives = SYSTEMS.map((system) => [`@${main.name}/${system}`, version]);
  manifest = { ...main, optionalDependencies: Object.fromEntries(natives) };
  for (const file of main.files) add(join(__dirname, file));
  add("README.md");
}
add("LICENSE");
writeFileSync(join(folder, "package.json"), `${JSON.stringify({ ...manifest, ...shared }, null, 2)}\n`);
const env = { ...process.env, npm_config_pack_destination: resolve(destination) };
execSync("npm pack --loglevel warn", { cwd: folder, env, stdio: "inherit" });
rmSync(folder, { recursive: true });
