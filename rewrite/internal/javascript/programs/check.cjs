// Says whether sources parse, and runs none of them. legate appends a call to answer.
"use strict";
const vm = require("vm");
const { stripTypeScriptTypes } = require("module");

const FILE = "legate-source";

const compilers = {
  commonjs: (source) =>
    vm.compileFunction(source, ["exports", "require", "module", "__filename", "__dirname"], { filename: FILE }),
  module: (source) => new vm.SourceTextModule(source, { identifier: FILE }),
};

function fault(error) {
  const line = Number(new RegExp(`^${FILE}:(\\d+)`).exec(error.stack)?.[1] ?? 0);
  return { message: error.message.split("\n")[0], line };
}

function check({ source, typed, goals }) {
  if (typed) {
    if (!stripTypeScriptTypes) return { unknown: true };
    try {
      source = stripTypeScriptTypes(source, { sourceUrl: FILE });
    } catch (error) {
      // An enum, say, is good TypeScript that cannot simply be stripped.
      return error.code === "ERR_INVALID_TYPESCRIPT_SYNTAX" ? fault(error) : { unknown: true };
    }
  }
  let first;
  for (const goal of goals) {
    try {
      compilers[goal](source);
      return {};
    } catch (error) {
      first = first ?? { ...fault(error), module: goal === "module" ? source : "" };
    }
  }
  return first;
}

function answer(questions) {
  process.stdout.write(JSON.stringify(questions.map(check)));
}
