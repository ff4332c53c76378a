// A broker and an operator for one test file, and a namespace for each test.

import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';

import { Api } from '../broker/api.mjs';
import { Broker } from '../support/broker.mjs';
import { apply, get, kubectl, patch } from '../support/kubernetes.mjs';
import { waitFor } from '../support/wait.mjs';
import { ApiProxy } from './api-proxy.mjs';
import { Operator } from './operator.mjs';

export const CRDS = fileURLToPath(new URL('../../crds', import.meta.url));
export const FINALIZER = 'pubsub.tidings.dev/finalizer';

export async function installCrds() {
  await kubectl(['apply', '--filename', CRDS]);
  await waitFor('the CRDs to be served', () => kubectl(['get', 'pubsub', '-A', '-o=json']));
}

/** It needs an operator to finish, if any manifest has a finalizer. */
export function deleteCrds() {
  return kubectl(['delete', '--filename', CRDS, '--ignore-not-found', '--timeout=60s']);
}

/**
 * Waits until `read` gives `expected`.
 *
 * @param {() => unknown} read
 * @param {unknown} expected
 */
export function eventually(read, expected) {
  const agrees = async () => (assert.deepEqual(await read(), expected), true);
  return waitFor(JSON.stringify(expected), agrees, { timeoutMs: 30_000, intervalMs: 50 });
}

/** The operator reaches the API server through `proxy`. */
export class Stack {
  /** @param {Broker} broker @param {ApiProxy} proxy */
  constructor(broker, proxy) {
    this.broker = broker;
    this.proxy = proxy;
    this.operator = new Operator(broker.address, [proxy.flag]);
    this.api = new Api(broker.address, { 'grpc.max_reconnect_backoff_ms': 100 });
  }

  static async start() {
    await installCrds();
    const stack = new Stack(await new Broker().start(), await new ApiProxy().start());
    await stack.operator.start();
    return stack;
  }

  async stop() {
    try {
      await deleteCrds();
    } finally {
      const exit = await this.operator.stop();
      this.api.close();
      this.proxy.close();
      await this.broker.remove();
      assert.equal(exit, 0, this.operator.logLines.slice(-20).join('\n'));
    }
  }

  async startBrokerAgain() {
    await this.broker.start();
    await waitFor('the broker', () => this.api.call('ListTopics', { project: 'projects/any' }));
  }

  async namespace() {
    const name = `test-${Math.random().toString(36).slice(2)}`;
    await apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    return new Namespace(name, this.api);
  }

  /** A namespace with the topic `orders` and its subscription `billing`. @param {object} [spec] */
  async shop(spec) {
    const shop = await this.namespace();
    await shop.applyOrdersAndBilling(spec);
    await shop.reaches('subscription/billing', 'UpToDate');
    return shop;
  }
}

/** Manifests go by `kind/name`, and the broker's resources by their ids. */
export class Namespace {
  /** @param {string} name @param {Api} api */
  constructor(name, api) {
    this.name = name;
    this.api = api;
  }

  /** @param {string} kind @param {string} name @param {object} [spec] @param {object} [metadata] */
  manifest(kind, name, spec, metadata) {
    const identity = { name, namespace: this.name };
    return {
      apiVersion: 'pubsub.tidings.dev/v1',
      kind,
      metadata: { ...identity, ...metadata },
      spec,
    };
  }

  /** @param {Parameters<Namespace['manifest']>} args */
  apply(...args) {
    return apply(this.manifest(...args));
  }

  /** @param {object} [spec] more of the subscription's spec */
  applyOrdersAndBilling(spec) {
    return apply(
      this.manifest('Topic', 'orders'),
      this.manifest('Subscription', 'billing', { topicRef: { name: 'orders' }, ...spec }),
    );
  }

  /**
   * A workload whose pods never run, since the cluster has no nodes.
   *
   * @param {string} name
   * @param {{kind?: string, replicas?: number}} [options]
   */
  applyWorkload(name, { kind = 'Deployment', replicas = 0 } = {}) {
    const labels = { app: name };
    const template = { metadata: { labels }, spec: { containers: [{ name, image: 'none' }] } };
    const spec = { replicas, selector: { matchLabels: labels }, template };
    return apply({ apiVersion: 'apps/v1', kind, metadata: { name, namespace: this.name }, spec });
  }

  /** @param {...string} args */
  kubectl(...args) {
    return kubectl(['--namespace', this.name, ...args]);
  }

  /** @param {string} object */
  get(object) {
    return get(object, this.name);
  }

  /** @param {string} object @param {object} spec */
  patchSpec(object, spec) {
    return patch(object, this.name, { spec });
  }

  /** @param {...string} objects */
  delete(...objects) {
    return this.kubectl('delete', '--timeout=30s', ...objects);
  }

  /**
   * Waits until a condition of the latest generation has this reason, and returns it.
   *
   * @param {string} object
   * @param {string} reason
   */
  reaches(object, reason, type = 'Ready') {
    const check = async () => {
      const { metadata, status } = await this.get(object);
      const found = status.conditions?.find((/** @type {any} */ each) => each.type === type);
      assert.equal(found?.reason, reason, JSON.stringify(status));
      assert.equal(found.observedGeneration, metadata.generation);
      assert.equal(status.observedGeneration, metadata.generation);
      return found;
    };
    return waitFor(`${type} of ${object} to be ${reason}`, check, { timeoutMs: 30_000 });
  }

  /** @param {string} object @param {RegExp} pattern */
  describes(object, pattern) {
    const check = async () => (assert.match(await this.kubectl('describe', object), pattern), true);
    return waitFor(`kubectl describe ${object}`, check, { timeoutMs: 30_000 });
  }

  /** @param {string} kind in lower case @param {string} id */
  fullName(kind, id) {
    return `projects/${this.name}/${kind}s/${id}`;
  }

  /** What the broker has, or undefined. @param {string} kind in lower case @param {string} id */
  async resource(kind, id) {
    const method = `Get${kind[0].toUpperCase()}${kind.slice(1)}`;
    return this.api.call(method, { [kind]: this.fullName(kind, id) }).catch((error) => {
      if (!error.message.includes('NOT_FOUND')) throw error;
    });
  }

  /** @param {number} count */
  publish(count, topic = 'orders') {
    const messages = Array.from({ length: count }, () => ({ data: Buffer.from('order') }));
    return this.api.call('Publish', { topic: this.fullName('topic', topic), messages });
  }

  /** Pulls and acknowledges what there is, and returns how many messages that was. */
  async drain(id = 'billing') {
    const subscription = this.fullName('subscription', id);
    const request = { subscription, maxMessages: 1000, returnImmediately: true };
    for (let count = 0; ;) {
      /** @type {{ackId: string}[]} */
      const received = (await this.api.call('Pull', request)).receivedMessages;
      if (received.length === 0) return count;
      count += received.length;
      await this.api.call('Acknowledge', { subscription, ackIds: received.map((m) => m.ackId) });
    }
  }
}
