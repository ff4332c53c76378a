// An application's process, spoken to in lines of JSON:
//   to it    {id, address, action, request}
//   from it  {id, result} or {id, error}; {subscriber, delivery, message} or {subscriber, error}

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

/** @param {string} path */
const here = (path) => fileURLToPath(new URL(path, import.meta.url));

export const TOOLS = here('tools.sh');

export const COMMANDS = {
  'Node 5': [process.execPath, here('node-app.mjs'), here('../..')],
  'Node 6': [TOOLS, 'node', here('node-app.mjs'), here('node6')],
  Python: [TOOLS, 'python', here('python_app.py')],
};

/** @typedef {keyof typeof COMMANDS} ClientName */

export function assertIsolated() {
  const isolated = process.env.METADATA_SERVER_DETECTION === 'none';
  assert.ok(isolated, "this starts Google's clients; run it under e2e/support/isolated.sh");
}

export class AppProcess {
  /** @type {Map<ClientName, AppProcess>} */
  static #started = new Map();

  /** @type {((event: any) => void)[]} by subscriber */
  #listeners = [];
  /** @type {Map<number, (reply: any) => void>} */
  #pending = new Map();
  #calls = 0;
  /** @type {{message: string} | undefined} */
  #exit;
  #input;

  /**
   * The one that all tests of a file share. It ends when they do.
   *
   * @param {ClientName} name
   */
  static of(name) {
    const started = this.#started.get(name) ?? new AppProcess(name);
    this.#started.set(name, started);
    return started;
  }

  /** @param {ClientName} name */
  constructor(name) {
    assertIsolated();
    const [program, ...args] = COMMANDS[name];
    const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
    for (const handle of [child, child.stdin, child.stdout]) /** @type {any} */ (handle).unref();
    this.#input = child.stdin.on('error', () => {}); // 'close' reports it.
    createInterface(child.stdout).on('line', (line) => this.#onLine(JSON.parse(line)));
    child.on('close', (code, signal) => {
      this.#exit = { message: `the ${name} application exited with ${signal ?? code}` };
      for (const id of this.#pending.keys()) this.#onLine({ id, error: this.#exit });
    });
  }

  /**
   * A failure has the `code` and `details` of a gRPC error.
   *
   * @param {string} address of a broker
   * @param {string} action
   * @param {object} request
   * @returns {Promise<any>}
   */
  async call(address, action, request) {
    if (this.#exit) throw toError(this.#exit);
    const id = this.#calls++;
    this.#input.write(`${JSON.stringify({ id, address, action, request })}\n`);
    const { result, error } = await new Promise((resolve) => this.#pending.set(id, resolve));
    if (error) throw toError(error);
    return result;
  }

  /**
   * @param {(event: any) => void} listener
   * @returns {number} the subscriber whose events it gets
   */
  listen(listener) {
    return this.#listeners.push(listener) - 1;
  }

  /** @param {any} line */
  #onLine(line) {
    if ('subscriber' in line) return this.#listeners[line.subscriber](line);
    this.#pending.get(line.id)?.(line);
    this.#pending.delete(line.id);
  }
}

/** @param {{code?: number, message: string}} status */
export function toError({ code, message }) {
  return Object.assign(new Error(message), { code, details: message });
}
