// Lets a copy in legate's sandbox find the packages that its original would.
// A name that leads back to a captured file (through a workspace link, or the
// "imports" of package.json) gets that file's copy, never the original.
"use strict";
const Module = require("module");
const { isAbsolute } = require("path");
const { fileURLToPath, pathToFileURL } = require("url");
const { copies } = require("./node-sandbox.json");

const originals = new Map(Object.entries(copies).map(([original, copy]) => [copy, original]));
const NOT_FOUND = ["MODULE_NOT_FOUND", "ERR_MODULE_NOT_FOUND", "ERR_PACKAGE_IMPORT_NOT_DEFINED"];

const isPackage = (specifier) => !/^\.\.?(\/|$)/.test(specifier) && !isAbsolute(specifier);
const worthRetry = (error, specifier, parent) =>
  NOT_FOUND.includes(error.code) && isPackage(specifier) && originals.has(parent);

function hookRequire() {
  const resolveFilename = Module._resolveFilename;
  Module._resolveFilename = function (specifier, parent, ...rest) {
    let found;
    try {
      found = resolveFilename.call(this, specifier, parent, ...rest);
    } catch (error) {
      if (!worthRetry(error, specifier, parent?.filename)) throw error;
      found = Module.createRequire(originals.get(parent.filename)).resolve(specifier);
    }
    return isAbsolute(found) ? (copies[found] ?? found) : found;
  };
}

const pathOf = (url) => (url?.startsWith("file:") ? fileURLToPath(url) : undefined);

function retry(error, specifier, context, next) {
  const parent = pathOf(context.parentURL);
  if (!worthRetry(error, specifier, parent)) throw error;
  return next(specifier, { ...context, parentURL: pathToFileURL(originals.get(parent)).href });
}

function preferCopy(resolved) {
  const copy = copies[pathOf(resolved.url)];
  return copy ? { ...resolved, url: pathToFileURL(copy).href } : resolved;
}

function resolve(specifier, context, next) {
  try {
    return preferCopy(next(specifier, context));
  } catch (error) {
    return preferCopy(retry(error, specifier, context, next));
  }
}

// The same hook for Module.register, which loads this file again on a thread of its own.
exports.resolve = (specifier, context, next) =>
  next(specifier, context)
    .catch((error) => retry(error, specifier, context, next))
    .then(preferCopy);

let installed = false;

exports.install = () => {
  if (installed) return;
  installed = true;
  hookRequire();
  if (Module.registerHooks) Module.registerHooks({ resolve });
  else if (require("worker_threads").isMainThread) Module.register?.(pathToFileURL(__filename));
};

if (originals.has(process.argv[1])) exports.install();
