// Lets a copy in legate's sandbox find the packages that its original would.
// A name that leads back to a captured file (through a workspace link, or the
// "imports" of package.json) gets that file's copy, never the original.
"use strict";
const Module = require("module");
const { existsSync } = require("fs");
const { isAbsolute } = require("path");
const { fileURLToPath, pathToFileURL } = require("url");
const sandbox = require("./node-sandbox.json");

const { copies } = sandbox;
const mirror = Buffer.from(sandbox.mirror, "base64").toString();
const originalsOf = (copy) => Object.keys(copies).filter((original) => copies[original] === copy);

const isPackage = (specifier) => !/^\.\.?(\/|$)/.test(specifier) && !isAbsolute(specifier);
const isMirrored = (file) => file?.startsWith(mirror + "/");

// The file to search again from, unless the search from the sandbox ended inside it. Beyond the
// sandbox that search goes through the temporary folder, where anyone may have left a package.
function retryFrom(specifier, parent, found) {
  if (!isPackage(specifier) || Module.isBuiltin?.(specifier) || !isMirrored(parent) || isMirrored(found)) return;
  // A candidate that stands in for the subject may have no packages of its own.
  const own = parent.slice(mirror.length);
  const [name] = specifier.match(/^(@[^/]+\/)?[^/]*/);
  const seesIt = (file) => Module.createRequire(file).resolve.paths(specifier)?.some((dir) => existsSync(`${dir}/${name}`));
  return [own, ...originalsOf(parent)].find(seesIt) ?? own;
}

function hookRequire() {
  const resolveFilename = Module._resolveFilename;
  Module._resolveFilename = function (specifier, parent, ...rest) {
    let found;
    try {
      found = resolveFilename.call(this, specifier, parent, ...rest);
    } catch (error) {
      if (!retryFrom(specifier, parent?.filename)) throw error;
    }
    const original = retryFrom(specifier, parent?.filename, found);
    if (original) found = Module.createRequire(original).resolve(specifier, rest[1]);
    return isAbsolute(found) ? (copies[found] ?? found) : found;
  };
}

const pathOf = (url) => (url?.startsWith("file:") ? fileURLToPath(url) : undefined);

function retry(specifier, context, next, { resolved, error }) {
  const original = retryFrom(specifier, pathOf(context.parentURL), pathOf(resolved?.url));
  if (original) return next(specifier, { ...context, parentURL: pathToFileURL(original).href });
  if (error) throw error;
  return resolved;
}

function preferCopy(resolved) {
  const copy = copies[pathOf(resolved.url)];
  return copy ? { ...resolved, url: pathToFileURL(copy).href } : resolved;
}

function resolve(specifier, context, next) {
  const first = {};
  try {
    first.resolved = next(specifier, context);
  } catch (error) {
    first.error = error;
  }
  return preferCopy(retry(specifier, context, next, first));
}

// The same hook for Module.register, which loads this file again on a thread of its own.
exports.resolve = (specifier, context, next) =>
  next(specifier, context)
    .then(
      (resolved) => retry(specifier, context, next, { resolved }),
      (error) => retry(specifier, context, next, { error }),
    )
    .then(preferCopy);

let installed = false;

exports.install = () => {
  if (installed) return;
  installed = true;
  hookRequire();
  if (Module.registerHooks) Module.registerHooks({ resolve });
  else if (require("worker_threads").isMainThread) Module.register?.(pathToFileURL(__filename));
};

if (originalsOf(process.argv[1]).length > 0) exports.install();
