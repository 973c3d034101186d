// The PC's end of the Pico's serial ports.

import { createSetupPacket } from "./library.js";

/** @import { RP2040 } from "rp2040js" */

/** Bytes on their way in both directions. */
class Port {
  /** @type {number[]} */
  typed = [];
  /** @type {Uint8Array[]} */
  sent = [];

  /** @param {Buffer} bytes */
  type(bytes) {
    for (const byte of bytes) this.typed.push(byte);
  }

  /** Gives the program as many typed bytes as it has room for. */
  deliver() {}

  /** Delivers what was typed, and gives what the program has sent since the last call. */
  exchange() {
    this.deliver();
    return Buffer.concat(this.sent.splice(0));
  }
}

export class UartPort extends Port {
  #uart;

  /** @param {RP2040} chip */
  constructor(chip) {
    super();
    this.#uart = chip.uart[0];
    this.#uart.onByte = (byte) => this.sent.push(Uint8Array.of(byte));
  }

  deliver() {
    const [FLAGS, RECEIVE_FULL] = [0x18, 1 << 6];
    while (this.typed.length > 0 && this.#uart.enabled && !(this.#uart.readUint32(FLAGS) & RECEIVE_FULL)) {
      this.#uart.feedByte(this.typed.shift() ?? 0);
    }
  }
}

const [GET_DESCRIPTOR, SET_ADDRESS, SET_CONFIGURATION, SET_CONTROL_LINES] = [6, 5, 9, 0x22];
const [DEVICE, CONFIGURATION, STRING, INTERFACE, ENDPOINT] = [1, 2, 3, 4, 5];
const [CDC_CONTROL, CDC_DATA] = [2, 10];
const DTR_AND_RTS = 3;
/** Nanoseconds between two requests. */
const PAUSE = 100_000;

/** @typedef {Parameters<typeof createSetupPacket>[0]} Request */

/** @param {number} bRequest @param {number} wValue @returns {Request} */
const command = (bRequest, wValue) => ({ dataDirection: 0, type: 0, recipient: 0, bRequest, wValue, wIndex: 0, wLength: 0 });

/** @param {number} kind @param {number} wLength @returns {Request} */
const descriptor = (kind, wLength, index = 0) => ({
  ...command(GET_DESCRIPTOR, (kind << 8) | index),
  dataDirection: 1,
  wIndex: index === 0 ? 0 : 0x0409,
  wLength,
});

/**
 * A USB host with a serial port's driver. That of rp2040js misses a receive buffer that was offered before it
 * knew the endpoints, raises DTR in a way that only TinyUSB accepts, and reads no names.
 */
export class UsbPort extends Port {
  #usb;
  #endpoints = { in: -1, out: -1 };
  /** The room that the program has offered, by endpoint. @type {Map<number, number>} */
  #offered = new Map();

  /** @param {RP2040} chip */
  constructor(chip) {
    super();
    const usb = (this.#usb = chip.usbCtrl);
    let steps = this.#enumerate();
    let [answer, wanted] = [Buffer.alloc(0), 0];
    const ask = chip.clock.createAlarm(() => {
      const { done, value: request } = steps.next(answer);
      if (done) return;
      [answer, wanted] = [Buffer.alloc(0), request.wLength];
      usb.sendSetupPacket(createSetupPacket(request));
    });
    usb.onUSBEnabled = () => usb.resetDevice();
    usb.onResetReceived = () => {
      steps = this.#enumerate();
      ask.schedule(PAUSE);
    };
    usb.onEndpointWrite = (endpoint, bytes) => {
      if (endpoint === this.#endpoints.in) this.sent.push(bytes);
      if (endpoint !== 0) return;
      answer = Buffer.concat([answer, bytes]);
      if (answer.length >= wanted) ask.schedule(PAUSE);
    };
    usb.onEndpointRead = (endpoint, room) => {
      this.#offered.set(endpoint, room);
      this.deliver();
    };
  }

  /** Yields each request, and is given its answer. @returns {Generator<Request, void, Buffer>} */
  *#enumerate() {
    yield command(SET_ADDRESS, 1);
    const device = yield descriptor(DEVICE, 18);
    const names = [];
    for (const index of [device[15], device[16]]) {
      const length = index === 0 ? 0 : (yield descriptor(STRING, 2, index))[0];
      names.push(length === 0 ? "none" : (yield descriptor(STRING, length, index)).toString("utf16le", 2));
    }
    const id = [8, 10].map((at) => device.readUInt16LE(at).toString(16).padStart(4, "0")).join(":");
    console.error(`USB ${id}, product ${JSON.stringify(names[0])}, serial number ${JSON.stringify(names[1])}`);

    const head = yield descriptor(CONFIGURATION, 9);
    const { control, ...endpoints } = findPort(yield descriptor(CONFIGURATION, head.readUInt16LE(2)));
    this.#endpoints.in = endpoints.in;
    yield command(SET_CONFIGURATION, 1);
    yield { ...command(SET_CONTROL_LINES, DTR_AND_RTS), type: 1, recipient: 1, wIndex: control };
    this.#endpoints.out = endpoints.out;
  }

  deliver() {
    const { out } = this.#endpoints;
    const room = this.#offered.get(out);
    if (room === undefined || this.typed.length === 0) return;
    this.#offered.delete(out);
    this.#usb.endpointReadDone(out, Uint8Array.from(this.typed.splice(0, room)));
  }
}

/** The first serial port's control interface and data endpoints. @param {Buffer} configuration */
function findPort(configuration) {
  const port = { control: -1, in: -1, out: -1 };
  let kind = 0;
  for (let rest = configuration; rest[0] > 0; rest = rest.subarray(rest[0])) {
    if (rest[1] === INTERFACE) kind = rest[5];
    if (rest[1] === INTERFACE && kind === CDC_CONTROL) port.control = rest[2];
    if (rest[1] === ENDPOINT && kind === CDC_DATA) port[rest[2] & 0x80 ? "in" : "out"] = rest[2] & 0xf;
    if (port.in >= 0 && port.out >= 0) return port;
  }
  throw new Error("the program's USB device has no serial port; try --uart");
}
