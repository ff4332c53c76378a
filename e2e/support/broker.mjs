// The real broker as a child process, on free loopback ports and in a folder of its own.

import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

import { waitFor } from './wait.mjs';

/** @typedef {Record<string, string | true>} Flags such as {region: 'eu', insecure: true} */
/** @typedef {{code: number | null, signal: string | null}} Exit */

const HTTP_TIMEOUT_MS = 10_000;

/** @param {string} name a program in build/bin */
export function programPath(name) {
  if (name === 'tidings-broker' && process.env.TIDINGS_BROKER) return process.env.TIDINGS_BROKER;
  return fileURLToPath(new URL(`../../build/bin/${name}`, import.meta.url));
}

export class Broker {
  /** HOST:PORT of the gRPC API, once started. A restart keeps it. */
  address = '127.0.0.1:0';
  metricsAddress = '127.0.0.1:0';
  // Not /tmp, which is often held in memory.
  dataDir = mkdtempSync('/var/tmp/tidings-test-');
  /** @type {string[]} a command to run the broker under, which must end by exec */
  wrapper = [];
  /** @type {string[]} what the latest process wrote to standard error */
  logLines = [];
  /** @type {(exit: Exit) => void} called once a process has ended and its log is complete */
  onExit = () => {};
  /** @type {Exit | undefined} */
  #exit;
  /** @type {import('node:child_process').ChildProcess | undefined} */
  #process;

  /**
   * Starts a process without waiting for it.
   *
   * @param {Flags} [flags]
   */
  launch(flags = {}) {
    const args = Object.entries({
      'data-dir': this.dataDir,
      listen: this.address,
      'metrics-listen': this.metricsAddress,
      ...flags,
    }).flatMap(([name, value]) => (typeof value === 'string' ? [`--${name}`, value] : `--${name}`));
    const [program, ...rest] = [...this.wrapper, programPath('tidings-broker'), ...args];
    const child = spawn(program, rest, { stdio: ['ignore', 'ignore', 'pipe'] });
    this.#process = child;
    this.#exit = undefined;
    this.logLines = [];
    createInterface(child.stderr).on('line', (line) => this.logLines.push(line));
    child.on('error', (error) => this.logLines.push(error.message));
    child.on('close', (code, signal) => this.onExit((this.#exit = { code, signal })));
  }

  get running() {
    return this.#process !== undefined && !this.#exit;
  }

  get pid() {
    return this.#process?.pid;
  }

  /** @param {NodeJS.Signals} signal */
  signal(signal) {
    this.#process?.kill(signal);
  }

  /**
   * Starts a process and waits until it is ready.
   *
   * @param {Flags} [flags]
   */
  async start(flags) {
    this.launch(flags);
    const serving = () => this.logLines.find((line) => line.includes('"message":"serving"'));
    await waitFor('the broker to serve', () => this.#exit ?? serving(), { intervalMs: 10 });
    if (this.#exit) throw new Error(`the broker did not start:\n${this.logLines.join('\n')}`);
    const entry = JSON.parse(serving() ?? '');
    this.address = entry.listen;
    this.metricsAddress = entry.metrics_listen;
    await waitFor('/readyz', async () => (await this.get('/readyz')).ok, { intervalMs: 10 });
    return this;
  }

  exited() {
    return waitFor('the broker to exit', () => this.#exit, { intervalMs: 10 });
  }

  /** @param {NodeJS.Signals} [signal] */
  stop(signal = 'SIGTERM') {
    this.signal(signal);
    return this.exited();
  }

  /** Kills the process if it still runs, and deletes the folder. */
  async remove() {
    if (this.#process) await this.stop('SIGKILL');
    rmSync(this.dataDir, { recursive: true });
  }

  /** @param {string} name a file in the data folder */
  path(name) {
    return join(this.dataDir, name);
  }

  /** @param {string} path on the metrics port */
  get(path) {
    return fetch(`http://${this.metricsAddress}${path}`, {
      signal: AbortSignal.timeout(HTTP_TIMEOUT_MS),
    });
  }
}
