#!/usr/bin/env node
// Runs a Raspberry Pi Pico program in rp2040js, which it installs in the user's cache the first time.

import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { parseArgs } from "node:util";

const USAGE = `usage: run.js [OPTION...] PROGRAM

PROGRAM is an ELF or UF2 file for the RP2040. Its USB serial port is standard input and output.

  --uart           use UART0 instead of USB
  --connect PORT   use this TCP port of 127.0.0.1 instead, and stop when it closes
  --count          make each instruction take a nanosecond, so that the program's clock counts them
  --seconds N      stop after N seconds of the program's time, without waiting while it sleeps
  --install        only install rp2040js

A breakpoint, such as the Pico SDK's exit() ends in, stops it with status 0, and a fault with 1.`;

const OPTIONS = /** @type {const} */ ({
  uart: { type: "boolean" },
  connect: { type: "string" },
  count: { type: "boolean" },
  seconds: { type: "string" },
  install: { type: "boolean" },
  help: { type: "boolean" },
});

/** @param {string | undefined} port */
function streams(port) {
  if (port === undefined) return { input: process.stdin, output: process.stdout };
  const socket = connect({ host: "127.0.0.1", port: Number(port), noDelay: true });
  return { input: socket.on("close", () => process.exit()), output: socket };
}

async function main() {
  const { values, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  if (values.help) return console.log(USAGE);
  if (values.install) return void (await import("./library.js"));
  const seconds = Number(values.seconds ?? Infinity);
  if (positionals.length !== 1 || !(seconds > 0)) throw new Error(USAGE);

  const { Pico } = await import("./pico.js");
  const { UartPort, UsbPort } = await import("./serial.js");
  const pico = new Pico(readFileSync(positionals[0]), values.count ?? false);
  const port = values.uart ? new UartPort(pico.chip) : new UsbPort(pico.chip);
  const { input, output } = streams(values.connect);
  // The reader has seen enough, as `head` does.
  output.on("error", () => process.exit());
  input.on("data", (/** @type {Buffer} */ bytes) => port.type(bytes));
  try {
    await pico.run(seconds, () => output.write(port.exchange()));
  } finally {
    await new Promise((flushed) => output.write(port.exchange(), flushed));
  }
}

await main().catch((/** @type {Error} */ error) => {
  console.error(`rp2040js: ${error.message}`);
  process.exitCode = 1;
});
process.exit();
