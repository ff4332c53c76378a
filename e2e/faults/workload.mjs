// Clients that create, publish, pull and ack through every broker until they are stopped.

import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

import { waitFor } from '../support/wait.mjs';
import { Client } from './client.mjs';

/** @typedef {import('../support/member.mjs').Member} Member */
/** @typedef {import('../broker/fixture.mjs').Received} Received */

// Each broker has clients of its own, which stay with it through a fault. Clients that chose a
// broker for each call would soon all be waiting for the one that is frozen.
const MAX_BROKERS = 5;
const ORDERING_KEYS = 8;

export class Workload {
  client = new Client();
  /** @type {string[]} subscriptions that nobody consumes, to be read back at the end */
  audits = [];
  /** @type {string[]} those with features, and last the one that has their dead letters */
  featured = [];
  #cluster;
  #random;
  #stop = new AbortController();
  /** @type {Set<Promise<unknown>>} */
  #tasks = new Set();

  /**
   * @param {import('../support/broker-cluster.mjs').BrokerCluster} cluster
   * @param {import('./random.mjs').Random} random
   */
  constructor(cluster, random) {
    this.#cluster = cluster;
    this.#random = random;
    setMaxListeners(Infinity, this.#stop.signal);
  }

  /** `orders` is kept whole by the audits. `bulk` is all acked, so that segments come and go. */
  async start() {
    const { client } = this;
    const orders = await this.create();
    const pulled = await this.create(orders);
    for (let i = 0; i < 3; i++) this.audits.push(await this.create(orders));
    const bulk = await this.create();
    const streamed = await this.create(bulk);

    for (let nodeId = 0; nodeId < MAX_BROKERS; nodeId++) {
      this.#repeat(nodeId, 30, (member) => client.publish(member, orders, this.#sizes(4, 500)));
      this.#repeat(nodeId, 100, (member) => client.publish(member, bulk, this.#sizes(2, 60_000)));
      this.#repeat(nodeId, 50, async (member) => {
        this.#answer(pulled, await client.pull(member, pulled));
      });
      this.#repeat(nodeId, 100, (member) =>
        client.stream(member, streamed, this.#stop.signal, (some) => this.#answer(streamed, some)),
      );
      this.#repeat(nodeId, 3000, (member) => this.#createAndUse(member));
    }
    await this.progress();
    return this;
  }

  /** Adds a topic whose subscriptions have ordering, exactly-once delivery and dead-lettering. */
  async startFeatures() {
    const { client } = this;
    const [topic, deadLetterTopic] = [await this.create(), await this.create()];
    const graveyard = await this.create(deadLetterTopic);
    const ordered = await this.create(topic, { ordered: true });
    const once = await this.create(topic, { exactlyOnce: true });
    const poisoned = await this.create(topic, { maxAttempts: 5, deadLetterTopic });
    this.featured = [ordered, once, poisoned, graveyard];

    for (let nodeId = 0; nodeId < MAX_BROKERS; nodeId++) {
      this.#repeat(nodeId, 150, (member) => {
        const orderingKey = `key-${this.#random.below(ORDERING_KEYS)}`;
        return client.publish(member, topic, this.#sizes(3, 100), orderingKey);
      });
      this.#consume(nodeId, ordered, (received) => this.#answerSlowly(ordered, received));
      this.#consume(nodeId, once, (received) => {
        // One by one, so that a call's status is that of its id.
        for (const one of received) this.#answerSlowly(once, [one], { acksAfterNack: true });
      });
      this.#consume(nodeId, poisoned, (received) => {
        const poison = received.filter(({ message }) => message.data[0] < 32);
        if (poison.length > 0) this.#spawn(() => client.nack(this.#anyMember(), poisoned, poison));
        this.#answer(
          poisoned,
          received.filter((each) => !poison.includes(each)),
        );
      });
    }
  }

  /**
   * Tries until the creation of a topic, or of a subscription to `topic`, is confirmed.
   *
   * @param {string} [topic]
   * @param {import('./history.mjs').Features} [features]
   */
  create(topic, features) {
    return waitFor('a create', () => this.client.create(this.#anyMember(), topic, features));
  }

  /**
   * Waits until each of `members` has confirmed new publishes.
   *
   * @param {Member[]} [members]
   */
  async progress(members = this.#cluster.active) {
    const { publishes } = this.client.history;
    const [known, sinceMs] = [publishes.length, performance.now()];
    for (const { nodeId } of members) {
      /** @param {import('./history.mjs').Publish} call */
      const counts = (call) => call.broker === nodeId && call.startMs > sinceMs && !call.error;
      const confirmed = () => publishes.slice(known).filter(counts).length >= 5;
      await waitFor(`broker ${nodeId} to confirm publishes`, confirmed, { intervalMs: 20 });
    }
  }

  /** Returns once every call has ended. */
  async stop() {
    this.#stop.abort();
    while (this.#tasks.size > 0) await Promise.all(this.#tasks);
  }

  /** @param {Member} member */
  async #createAndUse(member) {
    const topic = await this.client.create(member);
    if (topic && (await this.client.create(this.#anyMember(), topic))) {
      await this.client.publish(this.#anyMember(), topic, [10]);
    }
  }

  /**
   * Acks at any broker, until one confirms. Some messages are nacked instead.
   *
   * @param {string} subscription
   * @param {Received[]} received
   */
  #answer(subscription, received) {
    if (received.length === 0) return;
    this.#spawn(async () => {
      if (this.#random.below(10) === 0) {
        return this.client.nack(this.#anyMember(), subscription, received);
      }
      await this.#ack(subscription, received);
    });
  }

  /**
   * The same, but some messages are held for long enough that a fault meets their leases.
   *
   * @param {string} subscription
   * @param {Received[]} received
   */
  #answerSlowly(subscription, received, { acksAfterNack = false } = {}) {
    if (received.length === 0) return;
    this.#spawn(async () => {
      if (this.#random.below(8) === 0 && !(await this.#pause(this.#random.below(3000)))) return;
      if (this.#random.below(10) === 0) {
        await this.client.nack(this.#anyMember(), subscription, received);
        if (!acksAfterNack || !(await this.#pause(this.#random.below(500)))) return;
      }
      await this.#ack(subscription, received);
    });
  }

  /**
   * @param {string} subscription
   * @param {Received[]} received
   */
  async #ack(subscription, received) {
    while (!(await this.client.ack(this.#anyMember(), subscription, received))) {
      if (!(await this.#pause(100))) return;
    }
  }

  /**
   * Broker 0 has a stream, and the others pull.
   *
   * @param {number} nodeId
   * @param {string} subscription
   * @param {(received: Received[]) => void} onReceived
   */
  #consume(nodeId, subscription, onReceived) {
    const { client } = this;
    this.#repeat(nodeId, 150, async (member) => {
      if (nodeId > 0) return onReceived(await client.pull(member, subscription));
      const ended = new AbortController();
      // A stream that stayed would get every message first.
      this.#pause(1000).then(() => ended.abort());
      await client.stream(member, subscription, ended.signal, onReceived);
      await this.#pause(1000);
    });
  }

  /**
   * @param {number} nodeId
   * @param {number} pauseMs
   * @param {(member: Member) => Promise<unknown>} step
   */
  #repeat(nodeId, pauseMs, step) {
    this.#spawn(async () => {
      do {
        const member = this.#cluster.members[nodeId];
        if (member?.broker.running) await step(member);
      } while (await this.#pause(pauseMs));
    });
  }

  /** @param {() => Promise<unknown>} work */
  #spawn(work) {
    const task = work().finally(() => this.#tasks.delete(task));
    this.#tasks.add(task);
  }

  /**
   * @param {number} ms
   * @returns {Promise<boolean>} whether to go on
   */
  #pause(ms) {
    return sleep(ms, true, { signal: this.#stop.signal }).catch(() => false);
  }

  #anyMember() {
    return this.#random.pick(this.#cluster.active);
  }

  /**
   * @param {number} maxCount
   * @param {number} maxBytes
   */
  #sizes(maxCount, maxBytes) {
    const length = 1 + this.#random.below(maxCount);
    return Array.from({ length }, () => 1 + this.#random.below(maxBytes));
  }
}
