// Runs an import leg: node-loader.cjs commonjs|module COPY CODE
"use strict";
const assert = require("assert");
const { appendFileSync, writeSync } = require("fs");
const { createRequire } = require("module");
const { pathToFileURL } = require("url");

// The subject sees no arguments, and a main program that is not itself.
const [goal, copy, code = ""] = process.argv.splice(2);
const proof = process.env.LEGATE_LOADED;
const AsyncFunction = (async () => {}).constructor;

// The subject comes back in a list, so that an export named "then" is not awaited.
async function load() {
  if (goal === "commonjs") {
    try {
      return [require(copy)]; // import would leave module.parent unset, which older scripts take for "I am main"
    } catch (error) {
      if (error?.code !== "ERR_REQUIRE_ESM" && error?.code !== "ERR_REQUIRE_ASYNC_MODULE") throw error;
    }
  }
  const wrapper = `export * as subject from ${JSON.stringify(pathToFileURL(copy).href)}`;
  return [(await import("data:text/javascript," + encodeURIComponent(wrapper))).subject];
}

let unfinished = "the subject was loaded";

// A call to process.exit(0), or a promise that never settles, skips what is left of the checks.
process.on("exit", (status) => {
  if (status !== 0 || !unfinished) return;
  writeSync(2, `legate: the process ended before ${unfinished}\n`);
  process.reallyExit(1);
});

async function main() {
  // The braces let the code declare its own "assert".
  const run = new AsyncFunction("subject", "assert", "require", `{${code}\n}`);
  require("./node-packages.cjs").install();
  const [subject] = await load();
  if (proof) appendFileSync(proof, "1");
  unfinished = "the leg's code had finished";
  await run(subject, assert, createRequire(copy));
  unfinished = "";
}

// Not left to the runtime, as the subject may have a handler that swallows errors.
main().catch((error) => {
  writeSync(2, require("util").inspect(error) + "\n");
  process.reallyExit(1);
});
