// Every Node.js that a leg starts loads this, so it is written for the oldest.
"use strict";
if (parseInt(process.versions.node, 10) >= 14) {
  require("./node-packages.cjs");
} else {
  // A program outside the sandbox needs nothing of legate's, and may run.
  var sandbox = require("./node-sandbox.json");
  var main = process.argv[1] || "";
  if (main.indexOf(require("path").dirname(__dirname) + "/") === 0 || sandbox.copies[main]) {
    var cure = "; legate needs Node.js 14 or later to run a rewritten script\n";
    require("fs").writeSync(2, "legate: " + process.execPath + " is Node.js " + process.versions.node + cure);
    process.exit(sandbox.exitLost);
  }
}
