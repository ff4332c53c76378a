import { PubSub, v1 } from '@google-cloud/pubsub';

import { apply, get, kubectl } from './kubernetes.mjs';
import { ENDPOINT, waitForBacklog } from './release.mjs';
import { waitFor } from './wait.mjs';

/** A namespace on the local cluster, seen through kubectl and through Google's Node client. */
export class Project {
  /** @type {Promise<v1.SubscriberClient> | undefined} */
  #subscriber;

  /** @param {string} name */
  constructor(name) {
    this.name = name;
    this.pubsub = new PubSub({ projectId: name, apiEndpoint: ENDPOINT });
  }

  /** @param {string} name */
  static async create(name) {
    await apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    return new Project(name);
  }

  /** Deletes the namespace without waiting for it to go. */
  async remove() {
    await (await this.#subscriber)?.close();
    await this.pubsub.close();
    await kubectl(['delete', 'namespace', this.name, '--wait=false', '--ignore-not-found']);
  }

  /** @param {...string} args */
  kubectl(...args) {
    return kubectl(['--namespace', this.name, ...args]);
  }

  /**
   * @param {'Topic' | 'Subscription' | 'Snapshot'} kind
   * @param {string} name
   * @param {object} [spec]
   */
  apply(kind, name, spec = {}) {
    const metadata = { name, namespace: this.name };
    return apply({ apiVersion: 'pubsub.tidings.dev/v1', kind, metadata, spec });
  }

  /**
   * Makes the topic `orders` and its subscription `billing`, and waits for both.
   *
   * @param {object} [spec] more of the subscription's spec
   */
  async applyOrdersAndBilling(spec) {
    await this.apply('Topic', 'orders');
    await this.apply('Subscription', 'billing', { topicRef: { name: 'orders' }, ...spec });
    await this.waitUntilReady();
  }

  /**
   * Makes a Deployment of no replicas whose pods are never scheduled, so that they take no messages.
   *
   * @param {string} name
   */
  applyIdleDeployment(name) {
    const labels = { app: name };
    const pod = {
      containers: [{ name, image: 'localhost/none' }],
      nodeSelector: { none: 'none' },
    };
    return apply({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name, namespace: this.name },
      spec: {
        replicas: 0,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: pod },
      },
    });
  }

  waitUntilReady() {
    return this.kubectl('wait', 'pubsub', '--all', '--for=condition=Ready', '--timeout=60s');
  }

  /**
   * @param {string} resource such as `subscription/billing`
   * @param {string} type
   * @param {string} reason
   */
  waitForCondition(resource, type, reason) {
    return waitFor(`${type} of ${resource} to be ${reason}`, async () => {
      /** @type {{type: string, status: string, reason: string, message: string}[]} */
      const conditions = (await get(resource, this.name)).status.conditions ?? [];
      const found = conditions.find((each) => each.type === type);
      if (found?.reason !== reason) throw new Error(`it is ${JSON.stringify(found)}`);
      return found;
    });
  }

  /**
   * @param {string} subscription
   * @param {number} messages
   */
  waitForBacklog(subscription, messages) {
    return waitForBacklog(this.name, subscription, messages);
  }

  /**
   * @param {string} deployment
   * @returns {Promise<{wanted: number, ready: number}>}
   */
  async replicas(deployment) {
    const { spec, status } = await get(`deployment/${deployment}`, this.name);
    return { wanted: spec.replicas, ready: status.readyReplicas ?? 0 };
  }

  /**
   * @param {string} deployment
   * @param {number} wanted
   */
  waitForReplicas(deployment, wanted) {
    return waitFor(`${deployment} to have ${wanted} replicas`, async () => {
      const found = await this.replicas(deployment);
      if (found.wanted !== wanted) throw new Error(`it has ${found.wanted}`);
      return found;
    });
  }

  /**
   * @param {string} topic
   * @param {string[]} texts
   */
  async publish(topic, texts) {
    const publisher = this.pubsub.topic(topic);
    await Promise.all(texts.map((text) => publisher.publishMessage({ data: Buffer.from(text) })));
  }

  /**
   * Pulls and acknowledges until the backlog is empty.
   *
   * @param {string} id of the subscription
   * @returns {Promise<string[]>} the messages' text, sorted
   */
  async drain(id) {
    this.#subscriber ??= this.pubsub
      .getClientConfig()
      .then((config) => new v1.SubscriberClient(/** @type {any} */ (config)));
    const client = await this.#subscriber;
    const subscription = client.subscriptionPath(this.name, id);
    const texts = [];
    for (;;) {
      const [response] = await client.pull({
        subscription,
        maxMessages: 1000,
        returnImmediately: true,
      });
      const received = response.receivedMessages ?? [];
      if (received.length === 0) break;
      texts.push(...received.map(({ message }) => String(message?.data)));
      await client.acknowledge({ subscription, ackIds: received.map(({ ackId }) => `${ackId}`) });
    }
    await this.waitForBacklog(id, 0);
    return texts.sort();
  }
}

/**
 * Distinct message texts, sorted as `drain` sorts them.
 *
 * @param {string} prefix
 * @param {number} count
 */
export function numbered(prefix, count) {
  return Array.from({ length: count }, (_, index) => `${prefix}-${index}`).sort();
}
