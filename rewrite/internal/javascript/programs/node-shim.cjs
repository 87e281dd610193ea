// Points a path into legate's sandbox, and records what the path was.
// Paths are compared as bytes, held in strings of one character per byte.
"use strict";
const { appendFileSync, writeSync } = require("fs");
const { resolve } = require("path").posix;
const { URL } = require("url");
const { isUint8Array, isStringObject } = require("util").types;
const sandbox = require("./node-sandbox.json");

const bytesOf = (value, encoding) => Buffer.from(value, encoding).toString("latin1");
const bufferOf = (bytes) => Buffer.from(bytes, "latin1");
const decode = (base64) => bytesOf(base64, "base64");

const [dir, mirror, evidence] = [sandbox.dir, sandbox.mirror, sandbox.evidence].map(decode);
const targets = sandbox.targets.map(({ live, dest }) => ({ live: live.map(decode), dest: decode(dest) }));
const recorded = new Set();

function record(site, base, value) {
  const entry = `${site}\0${base}\0${value.split("\0")[0]}\0`;
  if (recorded.has(entry)) return;
  try {
    appendFileSync(bufferOf(evidence), bufferOf(entry));
  } catch (error) {
    die(`legate: cannot record a redirected path: ${error.message}\n`);
  }
  recorded.add(entry);
}

// Unlike process.exit, this runs none of the subject's handlers.
function die(message) {
  try {
    writeSync(2, message);
  } finally {
    // A worker's exit would end only its own thread.
    if (!require("worker_threads").isMainThread) process.kill(process.pid, "SIGKILL");
    process.reallyExit(sandbox.exitLost);
  }
}

function workingDirectory() {
  try {
    return bytesOf(process.cwd());
  } catch {
    return ""; // it has been removed
  }
}

const isUnder = (path, folder) => path === folder || path.startsWith(folder + "/");

const atHome = (path) => isUnder(path, "~") && Boolean(process.env.HOME);

// The folder that a path starts from: none, the home folder or the working directory.
function baseOf(path) {
  if (path === "" || path.startsWith("/")) return "";
  return atHome(path) ? bytesOf(process.env.HOME) : workingDirectory();
}

function redirect(site, given) {
  record(site, baseOf(given), given);

  // A path that is built in steps carries on from the value that the destination replaced.
  const target = targets[site.slice(1)];
  const { live, dest, replaced } = target;
  const value = site[0] === "r" && replaced ? given.replace(dest, () => replaced) : given;
  if (site[0] !== "l") target.replaced = "";
  if (value === "") return value;

  const absolute = resolve("/", baseOf(value), atHome(value) ? "." + value.slice(1) : value);
  if (isUnder(absolute, dest)) return value;

  const slash = value.endsWith("/") ? "/" : "";
  const mirrored = isUnder(absolute, mirror) ? absolute.slice(mirror.length) : absolute;
  const spelling = live.find((path) => isUnder(mirrored, path));
  if (spelling) return dest + mirrored.slice(spelling.length) + slash;
  if (isUnder(absolute, dir)) return value;
  target.replaced = value;
  return dest + slash;
}

// Not parsed as a URL, because database drivers take file:relative?mode=ro too.
const FILE_URL = /^(file:(?:\/\/[^/?#]*)?)([^?#]*)(.*)$/is;

const percentDecode = (text) => text.replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
const percentEncode = (bytes) =>
  bytes.replace(/[^\w/.~-]/g, (byte) => "%" + bufferOf(byte).toString("hex").toUpperCase());

function redirectText(site, text) {
  const url = FILE_URL.exec(text);
  const before = url ? percentDecode(bytesOf(url[2])) : bytesOf(text);
  const after = redirect(site, before);
  if (after === before) return text;
  return url ? (url[1] === "file:" ? "file:" : "file://") + percentEncode(after) + url[3] : bufferOf(after).toString();
}

module.exports = function (site, value) {
  if (value === undefined || value === null || value === false) {
    redirect(site, "");
    return value;
  }
  if (typeof value === "string") return redirectText(site, value);
  if (isStringObject(value)) return Object(redirectText(site, String(value)));
  if (value instanceof URL && value.protocol === "file:") {
    const href = redirectText(site, value.href);
    return href === value.href ? value : new value.constructor(href);
  }
  if (isUint8Array(value)) {
    const before = bytesOf(value);
    const after = redirect(site, before);
    if (after === before) return value;
    return Buffer.isBuffer(value) ? bufferOf(after) : Uint8Array.from(bufferOf(after));
  }
  record("x" + site.slice(1), "", Object.prototype.toString.call(value).slice("[object ".length, -1));
  return value;
};
