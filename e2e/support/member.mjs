// One broker of a replicated cluster, on a host of its own, and a connection to it.

import assert from 'node:assert/strict';
import { readdirSync, rmSync } from 'node:fs';

import { Api } from '../broker/api.mjs';
import { Fixture, Subscription, Topic } from '../broker/fixture.mjs';
import { callAdmin } from './admin.mjs';
import { parseSamples } from './prometheus.mjs';
import { waitFor } from './wait.mjs';

/** @typedef {import('./broker.mjs').Flags} Flags */
/** @typedef {import('./broker.mjs').Exit} Exit */

export const PEER_PORT = 7000;
const RESTART_DELAY_MS = 200;

export class Member extends Fixture {
  /** Whether a process that ends unasked is started again, as by a kubelet. */
  supervised = false;
  /** Whether the volume was damaged on purpose, which entitles the broker to exit with an error. */
  damaged = false;
  /** @type {string[]} the exits that nothing explains */
  crashes = [];
  /** @type {string[]} */
  #pastLog = [];
  /** @type {NodeJS.Signals | undefined} */
  #stopSignal;
  /** @type {NodeJS.Timeout | undefined} */
  #restart;
  #removed = false;
  #api;
  #flags;

  /**
   * @param {number} nodeId
   * @param {import('./host.mjs').Host} host
   * @param {() => Flags} flags those that depend on the cluster
   */
  constructor(nodeId, host, flags) {
    super();
    this.nodeId = nodeId;
    this.host = host;
    this.zone = `zone-${'abc'[nodeId % 3]}`;
    this.peerAddress = `${host.ip}:${PEER_PORT}`;
    this.#flags = flags;
    this.broker.address = `${host.ip}:8085`;
    this.broker.metricsAddress = `${host.ip}:9090`;
    this.broker.wrapper = host.wrapper;
    this.broker.onExit = (exit) => this.#onExit(exit);
    this.#api = new Api(this.broker.address, {
      'grpc.initial_reconnect_backoff_ms': 50,
      'grpc.max_reconnect_backoff_ms': 50,
    });
  }

  get api() {
    return this.#api;
  }

  /** What all of its processes have logged. */
  get log() {
    return this.broker.running ? this.#pastLog.concat(this.broker.logLines) : this.#pastLog;
  }

  /** The data folder, as this process reaches it. */
  get volume() {
    return this.host.path(this.broker.dataDir);
  }

  /** @param {Flags} [flags] */
  launch(flags) {
    assert.ok(!this.#removed && !this.broker.running, `broker ${this.nodeId} cannot be started`);
    this.#stopSignal = undefined;
    this.broker.launch({
      insecure: true,
      'node-id': String(this.nodeId),
      ...(!flags?.['zone-file'] && { zone: this.zone }),
      ...this.#flags(),
      ...flags,
    });
  }

  /** @param {Flags} [flags] */
  async start(flags) {
    this.launch(flags);
    await this.ready();
    return this;
  }

  /** @param {NodeJS.Signals} [signal] */
  stop(signal = 'SIGTERM') {
    this.signalStop(signal);
    return this.broker.exited();
  }

  /** @param {NodeJS.Signals} signal */
  signalStop(signal) {
    clearTimeout(this.#restart);
    this.#stopSignal = signal;
    this.broker.signal(signal);
  }

  /** Empties the volume of a stopped broker. */
  wipe() {
    for (const name of readdirSync(this.volume)) {
      rmSync(`${this.volume}/${name}`, { recursive: true });
    }
    this.damaged = false;
  }

  async isReady() {
    const response = await this.broker.get('/readyz');
    await response.text();
    return response.ok;
  }

  ready() {
    const ready = async () => (await this.isReady()) && this.view();
    return waitFor(`broker ${this.nodeId} to be ready`, ready, { intervalMs: 25 });
  }

  /** Waits until it serves calls, ready or not, and returns its view. */
  answers() {
    return waitFor(`broker ${this.nodeId} to answer`, () => this.view(), { intervalMs: 25 });
  }

  /** The cluster as this broker sees it. */
  view() {
    return callAdmin(this.api, 'GetCluster');
  }

  /** @param {number} brokers */
  resize(brokers) {
    return callAdmin(this.api, 'Resize', { brokers });
  }

  /** @param {string} name of a metric */
  async samples(name) {
    const text = await (await this.broker.get('/metrics')).text();
    return parseSamples(text).filter((sample) => sample.name === name);
  }

  /** @param {string} name of a metric without labels */
  async metric(name) {
    return (await this.samples(name))[0]?.value;
  }

  /**
   * The same topic or subscription, with its calls sent to this broker.
   *
   * @template {Topic | Subscription} T
   * @param {T} resource
   */
  via(resource) {
    const Kind = resource instanceof Topic ? Topic : Subscription;
    return /** @type {T} */ (new Kind(this, resource.name));
  }

  async remove() {
    this.#removed = true;
    this.#api.close();
    if (this.broker.pid) await this.stop('SIGKILL');
    await this.host.remove();
    await super.remove();
  }

  /** @param {Exit} exit */
  #onExit({ code, signal }) {
    const asked = this.#stopSignal;
    const explained = signal ? signal === asked : code === 0 ? asked : this.damaged;
    const how = `broker ${this.nodeId} exited with ${signal ?? code}`;
    this.#pastLog = this.#pastLog.concat(this.broker.logLines, how);
    if (!explained) this.crashes.push([how, ...this.broker.logLines.slice(-3)].join('\n  '));
    if (this.supervised && !asked)
      this.#restart = setTimeout(() => this.launch(), RESTART_DELAY_MS);
  }
}
