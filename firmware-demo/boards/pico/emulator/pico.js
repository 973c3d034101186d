// An RP2040 that boots a program and runs it, on its first core.

import { setImmediate, setTimeout } from "node:timers/promises";

import { Simulator } from "./library.js";
import { segments } from "./program.js";
import { checksum, installRom } from "./rom.js";

const FLASH = 0x1000_0000;
const RAM = 0x2000_0000;
/** The ROM runs the first 256 bytes of flash from here. */
const SECOND_STAGE = 0x2004_1f00;
const USB_EXCEPTION = 16 + 5;

/** The serial port is served after this many instructions, or nanoseconds of sleep. */
const BATCH = 100_000;
const LONGEST_SLEEP = 2e6;

const hex = (/** @type {number} */ address) => `0x${address.toString(16).padStart(8, "0")}`;

export class Pico {
  #simulator = new Simulator();
  chip = this.#simulator.rp2040;
  #counts;
  #halted = false;

  /** @param {Buffer} program @param {boolean} counts Whether each instruction takes a nanosecond. */
  constructor(program, counts) {
    this.#counts = counts;
    const quiet = () => {};
    const fault = (/** @type {string} */ _, /** @type {string} */ message) => this.#fault(message);
    this.chip.logger = {
      debug: quiet,
      info: quiet,
      // Other warnings are of registers that rp2040js lacks, which start-up code writes harmlessly.
      warn: (part, message) => (part === "CortexM0Core" || part === "RP2040") && this.#suspect(message),
      error: fault,
    };
    this.#serveBreakpoints();
    this.#mendCore();
    this.#giveFlashAnId();
    this.#boot(program);
  }

  /** @param {string} message @returns {never} */
  #fault(message) {
    throw new Error(`the program faulted near ${hex(this.chip.core.PC)}: ${message}`);
  }

  /** An unknown instruction is a fault. An unknown address may be a register. @param {string} message */
  #suspect(message) {
    if (message.includes("Instruction")) this.#fault("an instruction that the Cortex-M0+ lacks");
  }

  #serveBreakpoints() {
    const { core } = this.chip;
    const routines = installRom(this.chip);
    this.chip.onBreak = () => {
      const address = core.PC - 2;
      const routine = routines.get(address);
      if (routine) return routine(core.registers);
      if (this.chip.readUint8(address + 1) !== 0xbe) this.#fault("an undefined instruction");
      this.#halted = true;
    };
  }

  /** Where rp2040js 1.4 differs from a Cortex-M0+ in ways that Rust's runtime meets. */
  #mendCore() {
    const [SYSTICK_COUNTER, RESET_CONTROL] = [0x018, 0xd0c];
    const { core, ppb } = this.chip;
    const [enter, write] = [core.exceptionEntry.bind(core), ppb.writeUint32.bind(ppb)];
    core.exceptionEntry = (number) => {
      enter(number);
      core.PC &= ~1;
    };
    ppb.writeUint32 = (offset, value) => {
      if (offset === RESET_CONTROL) this.#fault("it asked for a reset, as it may after a panic");
      if (offset === SYSTICK_COUNTER) ppb.systickTimer.set(ppb.systickReload);
      else write(offset, value);
    };
  }

  /** Answers the flash chip's "read unique id" command, whose fifth byte on is the id. */
  #giveFlashAnId() {
    const [DATA, READ_ID] = [0x60, 0x4b];
    const id = [0xe6, 0x60, 0x12, 0x34, 0x56, 0x78, 0x9a, 0xbc];
    const controller = this.chip.peripherals[0x18000];
    const [read, write] = [controller.readUint32.bind(controller), controller.writeUint32.bind(controller)];
    /** @type {number[]} */
    let answer = [];
    controller.writeUint32 = (offset, value) => {
      const sendsAndReceives = (read(0) & 0x300) === 0;
      if (offset === DATA && (value & 0xff) === READ_ID && answer.length === 0) {
        answer = [...Array(sendsAndReceives ? 5 : 4).fill(0), ...id];
      }
      write(offset, value);
    };
    controller.readUint32 = (offset) => (offset === DATA ? answer.shift() : undefined) ?? read(offset);
  }

  /** @param {Buffer} program */
  #boot(program) {
    const { core, flash, flashView, sram } = this.chip;
    const loaded = segments(program);
    for (const { address, bytes } of loaded) {
      const [start, memory] = address >= RAM ? [RAM, sram] : [FLASH, flash];
      if (address < start || address + bytes.length > start + memory.length) {
        throw new Error(`the program has bytes at ${hex(address)}, outside an RP2040's flash and RAM`);
      }
      memory.set(bytes, address - start);
    }
    const lowest = loaded.reduce((least, { address }) => Math.min(least, address), SECOND_STAGE);
    if (lowest < RAM) {
      if (checksum(flash.subarray(0, 252)) !== flashView.getUint32(252, true)) {
        throw new Error("the program does not begin with an RP2040's second-stage boot loader, so a Pico would not start it");
      }
      sram.set(flash.subarray(0, 256), SECOND_STAGE - RAM);
    }
    [core.SP, core.LR, core.PC] = [SECOND_STAGE, 0, lowest < RAM ? SECOND_STAGE : lowest];
  }

  /** Runs some instructions, and gives the nanoseconds for which it then slept. */
  #runBatch() {
    const { chip } = this;
    const { core } = chip;
    const { clock } = this.#simulator;
    let slept = 0;
    for (let step = 0; step < BATCH && slept < LONGEST_SLEEP && !this.#halted; step++) {
      if (core.waiting) {
        const nanos = Math.min(clock.nanosToNextAlarm || LONGEST_SLEEP, LONGEST_SLEEP);
        clock.tick(nanos);
        slept += nanos;
        // rp2040js wakes the core for every exception but this one.
        if (core.pendingSystick) core.waiting = false;
      } else if (this.#counts) {
        core.executeInstruction();
        // What the serial port costs is no part of a count.
        if (core.IPSR !== USB_EXCEPTION) clock.tick(1);
      } else {
        clock.tick((core.executeInstruction() * 1e9) / chip.clkSys);
      }
    }
    return slept;
  }

  /**
   * Runs until a breakpoint, or for `seconds` of the chip's time. Without a limit, sleep takes real time.
   * @param {number} seconds @param {() => void} serve Is called between batches.
   */
  async run(seconds, serve) {
    while (!this.#halted && this.#simulator.clock.nanos < seconds * 1e9) {
      const millis = this.#runBatch() / 1e6;
      serve();
      await (millis >= 1 && seconds === Infinity ? setTimeout(millis) : setImmediate());
    }
  }
}
