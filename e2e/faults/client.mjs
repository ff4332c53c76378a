// Makes single calls, without retries, and writes each into a history.

import { createHash, randomBytes } from 'node:crypto';

import grpc from '@grpc/grpc-js';

import { METHODS } from '../broker/api.mjs';
import { ackIds } from '../broker/fixture.mjs';
import { LEASE_MS, isRefused } from './feature-checker.mjs';
import { History } from './history.mjs';

/** @typedef {import('../support/member.mjs').Member} Member */
/** @typedef {import('../broker/fixture.mjs').Received} Received */

export const PROJECT = 'projects/faults';

// Longer than a broker waits for a leader, so that its own answer is heard.
const CALL_TIMEOUT_MS = 7000;

const SOURCE = 'CloudPubSubDeadLetterSource';

/** @typedef {{data?: Buffer, attributes?: Record<string, string>, orderingKey?: string}} Message */

/** @param {Message} message */
function describeSent({ data = Buffer.alloc(0), attributes = {}, orderingKey = '' }) {
  const own = Object.entries(attributes).filter(([name]) => !name.startsWith(SOURCE));
  const hash = createHash('sha1')
    .update(JSON.stringify([own, orderingKey]))
    .update(data);
  return { key: attributes.key, digest: hash.digest('base64') };
}

/**
 * The size of a message as it was published, which is what a backlog counts.
 *
 * @param {Message} message
 */
function encodedBytes({ data, attributes, orderingKey }) {
  const request = METHODS.Publish.requestSerialize({
    messages: [{ data, attributes, orderingKey }],
  });
  // It is a tag, a length that ends with its first byte under 128, and the message.
  return request.length - (request.findIndex((byte, at) => at > 0 && byte < 128) + 1);
}

/**
 * @param {Received['message']} message
 * @returns {import('./history.mjs').DeadLetter | undefined}
 */
function describeDeadLetter({ attributes = {}, publishTime: { seconds, nanos = 0 } }) {
  if (!attributes[`${SOURCE}Subscription`]) return undefined;
  return {
    source: `${PROJECT}/subscriptions/${attributes[`${SOURCE}Subscription`]}`,
    attempts: Number(attributes[`${SOURCE}DeliveryCount`]),
    afterMs: seconds * 1000 + nanos / 1e6 - Date.parse(attributes[`${SOURCE}TopicPublishTime`]),
  };
}

/**
 * @param {{message: Received['message'], ackId?: string}} received
 * @returns {import('./history.mjs').Delivered}
 */
export function describeDelivered({ message, ackId }) {
  const { seconds, nanos } = message.publishTime;
  return {
    ...describeSent(message),
    id: message.messageId,
    publishTime: `${seconds}s ${nanos ?? 0}ns`,
    bytes: encodedBytes(message),
    orderingKey: message.orderingKey,
    ackId,
    deadLetter: describeDeadLetter(message),
  };
}

/** @param {import('./history.mjs').Features} features */
function settingsFor({ ordered, exactlyOnce, maxAttempts, deadLetterTopic }) {
  return {
    ackDeadlineSeconds: LEASE_MS / 1000,
    enableMessageOrdering: ordered,
    enableExactlyOnceDelivery: exactlyOnce,
    deadLetterPolicy: deadLetterTopic && { deadLetterTopic, maxDeliveryAttempts: maxAttempts },
  };
}

/** @param {Received[]} received */
const keysOf = (received) => received.map(({ message }) => message.attributes?.key);

export class Client {
  history = new History();
  #serial = 0;

  /**
   * @param {Member} member
   * @param {string} [topic] with this it creates a subscription, otherwise a topic
   * @param {import('./history.mjs').Features} [features]
   * @returns {Promise<string | undefined>} the new name, if that was confirmed
   */
  async create(member, topic, features) {
    const name = `${PROJECT}/${topic ? 'subscriptions/sub' : 'topics/topic'}-${this.#serial++}`;
    const method = topic ? 'CreateSubscription' : 'CreateTopic';
    const { call } = await this.#call(member, method, {
      name,
      topic,
      ...(features && settingsFor(features)),
    });
    this.history.creates.push({ ...call, name, topic, features });
    return call.error ? undefined : name;
  }

  /**
   * @param {Member} member
   * @param {string} topic
   * @param {number[]} sizes of the messages
   * @param {string} [orderingKey]
   * @returns {Promise<boolean>} whether it was confirmed
   */
  async publish(member, topic, sizes, orderingKey) {
    const messages = sizes.map((size) => ({
      data: randomBytes(size),
      attributes: { key: `m${this.#serial++}` },
      orderingKey,
    }));
    const { call, response } = await this.#call(member, 'Publish', { topic, messages });
    const ids = response?.messageIds ?? [];
    this.history.publishes.push({
      ...call,
      topic,
      orderingKey,
      messages: messages.map(describeSent),
      ids,
    });
    return !call.error;
  }

  /**
   * @param {Member} member
   * @param {string} subscription
   * @returns {Promise<Received[]>}
   */
  async pull(member, subscription) {
    const request = { subscription, maxMessages: 100, returnImmediately: true };
    const { call, response } = await this.#call(member, 'Pull', request);
    const received = response?.receivedMessages ?? [];
    const messages = received.map(describeDelivered);
    this.history.pulls.push({ ...call, subscription, receiver: this.#serial++, messages });
    return received;
  }

  /**
   * Reads a stream until it fails or `signal` ends it.
   *
   * @param {Member} member
   * @param {string} subscription
   * @param {AbortSignal} signal
   * @param {(received: Received[]) => void} onReceived
   */
  async stream({ api, nodeId }, subscription, signal, onReceived) {
    const start = {
      broker: nodeId,
      subscription,
      receiver: this.#serial++,
      startMs: performance.now(),
    };
    const first = {
      subscription,
      streamAckDeadlineSeconds: LEASE_MS / 1000,
      maxOutstandingMessages: 100,
    };
    const { call, responses } = api.stream('StreamingPull', first);
    call.on('data', ({ receivedMessages }) => {
      responses.length = 0; // A long run would otherwise keep every payload.
      const messages = receivedMessages.map(describeDelivered);
      this.history.pulls.push({ ...start, endMs: performance.now(), messages });
      onReceived(receivedMessages);
    });
    const cancel = () => call.cancel();
    signal.addEventListener('abort', cancel);
    const { code } = await new Promise((resolve) => call.on('status', resolve));
    signal.removeEventListener('abort', cancel);
    const error = grpc.status[code];
    this.history.pulls.push({ ...start, endMs: performance.now(), messages: [], error });
  }

  /**
   * @param {Member} member
   * @param {string} subscription
   * @param {Received[]} received
   * @returns {Promise<boolean>} whether it was confirmed, or refused for good
   */
  async ack(member, subscription, received) {
    const request = { subscription, ackIds: ackIds(received) };
    const { call } = await this.#call(member, 'Acknowledge', request);
    const ack = { ...call, ...request, keys: keysOf(received) };
    this.history.acks.push(ack);
    return !call.error || isRefused(ack);
  }

  /**
   * @param {Member} member
   * @param {string} subscription
   * @param {Received[]} received
   */
  async nack(member, subscription, received) {
    const request = { subscription, ackIds: ackIds(received), ackDeadlineSeconds: 0 };
    const { call } = await this.#call(member, 'ModifyAckDeadline', request);
    this.history.nacks.push({ ...call, ...request, keys: keysOf(received) });
  }

  /**
   * @param {Member} member
   * @param {string} method
   * @param {object} request
   * @returns {Promise<{call: import('./history.mjs').Call, response?: any}>}
   */
  async #call(member, method, request) {
    const start = { broker: member.nodeId, startMs: performance.now() };
    try {
      const response = await member.call(method, request, { timeoutMs: CALL_TIMEOUT_MS });
      return { call: { ...start, endMs: performance.now() }, response };
    } catch (failure) {
      const error = grpc.status[/** @type {grpc.ServiceError} */ (failure).code];
      if (!error) throw failure;
      return { call: { ...start, endMs: performance.now(), error } };
    }
  }
}
