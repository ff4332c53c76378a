// The real operator as a child process, on free loopback ports.

import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

import { programPath } from '../support/broker.mjs';
import { parseSamples } from '../support/prometheus.mjs';
import { waitFor } from '../support/wait.mjs';

export class Operator {
  metricsAddress = '';
  scalerAddress = '';
  /** @type {string[]} what the latest process wrote to standard error */
  logLines = [];
  /** @type {Promise<number | string> | undefined} its exit code or signal */
  exited;
  /** @type {import('node:child_process').ChildProcess | undefined} */
  #process;

  /**
   * @param {string} broker its address
   * @param {string[]} [flags]
   */
  constructor(broker, flags = []) {
    const ports = ['--metrics-listen=127.0.0.1:0', '--scaler-listen=127.0.0.1:0'];
    this.args = [`--broker=${broker}`, ...ports, ...flags];
  }

  /** Starts a process and waits until it serves, which is before it is ready. */
  async launch() {
    const child = spawn(programPath('tidings-operator'), this.args, {
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    this.#process = child;
    this.logLines = [];
    createInterface(child.stderr).on('line', (line) => this.logLines.push(line));
    this.exited = new Promise((resolve) =>
      child.on('close', (code, signal) => resolve(code ?? `${signal}`)),
    );
    const entry = JSON.parse(await this.logged(/"message":"serving"/));
    this.metricsAddress = entry.metrics_listen;
    this.scalerAddress = entry.scaler_listen;
    return this;
  }

  async start() {
    await this.launch();
    await this.logged(/reconciling manifests/);
    return this;
  }

  /** @param {NodeJS.Signals} [signal] */
  stop(signal = 'SIGTERM') {
    this.#process?.kill(signal);
    return this.exited;
  }

  /** @param {RegExp} pattern */
  logged(pattern) {
    const find = () => {
      const line = this.logLines.find((each) => pattern.test(each));
      if (!line) throw new Error(`its log is:\n${this.logLines.join('\n')}`);
      return line;
    };
    return waitFor(`the operator to log ${pattern}`, find, { intervalMs: 10 });
  }

  /** @param {string} path on the metrics port */
  get(path) {
    return fetch(`http://${this.metricsAddress}${path}`);
  }

  async samples() {
    return parseSamples(await (await this.get('/metrics')).text());
  }
}
