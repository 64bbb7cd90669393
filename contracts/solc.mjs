#!/usr/bin/env node
// Lets forge use the compiler that package.json pins, so that it downloads none.
import { text } from "node:stream/consumers";
import solc from "solc";

if (process.argv.includes("--version")) {
  console.log(`solc, the solidity compiler commandline interface\nVersion: ${solc.version().split(".Emscripten")[0]}`);
} else {
  console.log(solc.compile(await text(process.stdin)));
}
