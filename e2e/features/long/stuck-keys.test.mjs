// Stuck ordering keys must neither delay the others nor fill the broker's memory. This takes
// minutes, so ./dev test leaves it out. COUNT=N in the environment changes the million.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { before, describe, it } from 'node:test';

import { Fixture } from '../../broker/fixture.mjs';
import { waitFor } from '../../support/wait.mjs';
import { keyed } from '../messages.mjs';

const COUNT = Number(process.env.COUNT ?? 1_000_000);
const PROBES = 100;
const MAX_PROBE_MS = 5000;
const PATIENCE = { timeoutMs: 500_000, intervalMs: 50 };

const ORDERED = { enableMessageOrdering: true, ackDeadlineSeconds: 600 };
const WAYS_TO_STICK = {
  'nacked, with a backoff of 600 s': { retryPolicy: { minimumBackoff: { seconds: 600 } } },
  'never acked, with a deadline of 600 s': {},
  'never acked, with a deadline of 10 s': { ackDeadlineSeconds: 10 },
};

const isStuck = ({ message }) => message.orderingKey.startsWith('stuck');

function peakMemoryMiB({ pid }) {
  const [, kibibytes] = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'));
  return Math.round(kibibytes / 1024);
}

async function publishAll(topic, requests, toMessages) {
  let next = 0;
  const publisher = async () => {
    while (next < requests) await topic.publish(toMessages(next++));
  };
  await Promise.all(Array.from({ length: Math.min(256, requests / 100) }, publisher));
}

/** Pulls without pause, and acks all but the stuck keys' messages. */
class Consumer {
  stuckKeys = new Set();
  stuckDeliveries = 0;
  /** When each other key arrived. */
  arrivals = new Map();
  #running = true;

  constructor(subscription, nacks) {
    const consume = () =>
      this.#consume(subscription, nacks).catch((error) => {
        if (this.#running) throw error;
      });
    this.done = Promise.all([consume(), consume()]);
  }

  stop() {
    this.#running = false;
    return this.done;
  }

  async #consume(subscription, nacks) {
    while (this.#running) {
      const request = { maxMessages: 1000 };
      const { receivedMessages } = await subscription.call('Pull', request);
      const stuck = receivedMessages.filter(isStuck);
      const others = receivedMessages.filter((each) => !isStuck(each));
      this.#noteStuck(stuck);
      for (const { message } of others) this.arrivals.set(message.orderingKey, performance.now());
      if (others.length > 0) await subscription.ack(others);
      if (nacks && stuck.length > 0) await subscription.setDeadline(stuck, 0);
    }
  }

  /** Nothing of a stuck key is acked, so each of its batches has to start at its first message. */
  #noteStuck(received) {
    const counts = new Map();
    for (const { message } of received) {
      const count = counts.get(message.orderingKey) ?? 0;
      assert.equal(String(message.data), `${message.orderingKey}-${count}`);
      counts.set(message.orderingKey, count + 1);
      this.stuckKeys.add(message.orderingKey);
    }
    this.stuckDeliveries += received.length;
  }

  until(description, condition) {
    return Promise.race([waitFor(description, condition, PATIENCE), this.done]);
  }
}

/**
 * Publishes once for a subscription per way to stick, and tests each on a newly started broker.
 * `publish` gives `keys` keys their messages; `publishMore` adds some once they are stuck.
 */
function declareTests({ keys, publish, publishMore }) {
  const fixture = Fixture.forSuite();
  const subscriptions = {};
  let topic;
  let publishingPeak;

  before(async () => {
    topic = await fixture.topic();
    for (const [way, fields] of Object.entries(WAYS_TO_STICK)) {
      subscriptions[way] = await topic.subscribe({ ...ORDERED, ...fields });
    }
    await publish(topic);
    await topic.publish(keyed('last', 0, 1));
    publishingPeak = peakMemoryMiB(fixture.broker);
  });

  for (const [round, [way, { retryPolicy }]] of Object.entries(WAYS_TO_STICK).entries()) {
    it(`${way}: other keys flow`, async (t) => {
      await fixture.restart('SIGTERM');
      const start = performance.now();
      const consumer = new Consumer(subscriptions[way], Boolean(retryPolicy));
      const latencies = [];
      try {
        await consumer.until('the key behind them', () => consumer.arrivals.has('last'));
        await consumer.until('every key to stick', () => consumer.stuckKeys.size === keys);
        await publishMore(topic, round);
        while (latencies.length < PROBES) {
          const [key, sent] = [randomUUID(), performance.now()];
          await topic.publish(keyed(key, 0, 1));
          await consumer.until('a new key', () => consumer.arrivals.has(key));
          latencies.push(Math.round(consumer.arrivals.get(key) - sent));
          assert.ok(latencies.at(-1) < MAX_PROBE_MS, `a new key took ${latencies.at(-1)} ms`);
        }
      } finally {
        const stopped = consumer.stop();
        latencies.sort((a, b) => a - b);
        const figures = {
          stuckKeys: consumer.stuckKeys.size,
          stuckDeliveries: consumer.stuckDeliveries,
          keyBehindThemMs: Math.round(consumer.arrivals.get('last') - start),
          newKeyMedianMs: latencies[latencies.length >> 1],
          newKeyMaxMs: latencies.at(-1),
          peakMiB: peakMemoryMiB(fixture.broker),
          peakMiBWhilePublishing: publishingPeak,
        };
        t.diagnostic(JSON.stringify(figures));
        await subscriptions[way].delete(); // which ends the pulls that are waiting
        await stopped;
      }
    });
  }
}

describe(`one stuck key with ${COUNT} messages`, () => {
  const batches = COUNT / 1000;
  const publishBatch = (topic, i) => topic.publish(keyed('stuck', i * 1000, (i + 1) * 1000));
  declareTests({
    keys: 1,
    async publish(topic) {
      for (let i = 0; i < batches; i++) await publishBatch(topic, i);
    },
    publishMore: (topic, round) => publishBatch(topic, batches + round),
  });
});

describe(`${COUNT} stuck keys`, () => {
  declareTests({
    keys: COUNT,
    publish: (topic) => publishAll(topic, COUNT, (i) => keyed(`stuck${i}`, 0, 1)),
    publishMore: (topic, round) =>
      publishAll(topic, 1000, (i) => keyed(`stuck${(i * COUNT) / 1000}`, round + 1, round + 2)),
  });
});
