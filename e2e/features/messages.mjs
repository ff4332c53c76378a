// Messages to publish, and what became of them.

import assert from 'node:assert/strict';

import grpc from '@grpc/grpc-js';

import { texts } from '../broker/fixture.mjs';
import { waitFor } from '../support/wait.mjs';

/** @typedef {import('../broker/fixture.mjs').Received} Received */
/** @typedef {import('../broker/fixture.mjs').Subscription} Subscription */

/**
 * The texts `KEY-FROM` up to, but without, `KEY-TO`.
 *
 * @param {string} key
 * @param {number} from
 * @param {number} to
 */
export function run(key, from, to) {
  return Array.from({ length: to - from }, (_, i) => `${key}-${from + i}`);
}

/**
 * Messages with those texts and that ordering key.
 *
 * @param {string} orderingKey
 * @param {number} from
 * @param {number} to
 */
export function keyed(orderingKey, from, to) {
  return run(orderingKey, from, to).map((data) => ({ data, orderingKey }));
}

/**
 * The messages' data, in the order in which they came.
 *
 * @param {Received[]} received
 */
export function sequence(received) {
  return received.map(({ message }) => String(message.data));
}

/**
 * Waits until WatchBacklog gives these figures, and returns all that it gives. The gauges and the
 * totals of the one region stand beside the subscription's own fields.
 *
 * @param {Subscription} subscription
 * @param {Record<string, number | string>} expected
 */
export async function figuresReach({ fixture, name }, expected) {
  let watch = fixture.api.watchBacklog();
  const check = () => {
    if (watch.status) watch = fixture.api.watchBacklog();
    const { regions, ...fields } = watch.responses
      .flatMap(({ changed }) => changed)
      .findLast(({ subscription }) => subscription === name);
    const { totals, ...gauges } = regions[0];
    const figures = { missingDeadLetterTopic: '', ...fields, ...gauges, ...totals };
    const found = Object.keys(expected).map((field) => [field, figures[field] ?? 0]);
    assert.deepEqual(Object.fromEntries(found), expected);
    return figures;
  };
  try {
    return await waitFor('the backlog figures', check, { intervalMs: 20, timeoutMs: 30_000 });
  } finally {
    watch.call.cancel();
  }
}

/**
 * Asserts that a Pull which waits for half a second gets nothing.
 *
 * @param {Subscription} subscription
 */
export async function nothingComes(subscription) {
  try {
    const response = await subscription.call('Pull', { maxMessages: 1000 }, { timeoutMs: 1000 });
    assert.deepEqual(sequence(response.receivedMessages), []);
  } catch (error) {
    // On a busy machine the empty answer can be late.
    if (/** @type {grpc.ServiceError} */ (error).code !== grpc.status.DEADLINE_EXCEEDED)
      throw error;
  }
}

/**
 * Pulls and acks `count` messages, asserts that no more are ready, and returns their sorted data.
 *
 * @param {Subscription} subscription
 * @param {number} count
 */
export async function consume(subscription, count) {
  const received = await subscription.pull(count);
  if (count > 0) await subscription.ack(received);
  await nothingComes(subscription);
  return texts(received);
}

/**
 * Pulls the only message and nacks it, `times` times, and returns those deliveries.
 *
 * @param {Subscription} subscription
 * @param {number} times
 */
export async function failRepeatedly(subscription, times) {
  /** @type {Received[]} */
  const deliveries = [];
  while (deliveries.length < times) {
    const received = await subscription.pull(1);
    await subscription.setDeadline(received, 0);
    deliveries.push(...received);
  }
  return deliveries;
}

/**
 * A dead-letter topic, a subscription to it, and the policy that names it.
 *
 * @param {import('./fixture.mjs').Brokers} brokers
 */
export async function deadLetterQueue(brokers, maxDeliveryAttempts = 5) {
  const { topic, subscription } = await brokers.queue({ ackDeadlineSeconds: 600 });
  const deadLetterPolicy = { deadLetterTopic: topic.name, maxDeliveryAttempts };
  return { deadTopic: topic, deadLetters: subscription, deadLetterPolicy };
}
