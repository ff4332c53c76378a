// Makes single calls, without retries, and writes each into a history.

import { createHash, randomBytes } from 'node:crypto';

import grpc from '@grpc/grpc-js';

import { METHODS } from '../broker/api.mjs';
import { ackIds } from '../broker/fixture.mjs';
import { History } from './history.mjs';

/** @typedef {import('../support/member.mjs').Member} Member */
/** @typedef {import('../broker/fixture.mjs').Received} Received */

export const PROJECT = 'projects/faults';

// Longer than a broker waits for a leader, so that its own answer is heard.
const CALL_TIMEOUT_MS = 7000;

/** @param {{data?: Buffer, attributes?: Record<string, string>}} message */
function describeSent({ data = Buffer.alloc(0), attributes = {} }) {
  const hash = createHash('sha1').update(JSON.stringify(attributes)).update(data);
  return { key: attributes.key, digest: hash.digest('base64') };
}

/**
 * The size of a message as it was published, which is what a backlog counts.
 *
 * @param {{data?: Buffer, attributes?: Record<string, string>}} message
 */
function encodedBytes({ data, attributes }) {
  const request = METHODS.Publish.requestSerialize({ messages: [{ data, attributes }] });
  // It is a tag, a length that ends with its first byte under 128, and the message.
  return request.length - (request.findIndex((byte, at) => at > 0 && byte < 128) + 1);
}

/**
 * @param {Received} received
 * @returns {import('./history.mjs').Delivered}
 */
export function describeDelivered({ message }) {
  const { seconds, nanos } = message.publishTime;
  return {
    ...describeSent(message),
    id: message.messageId,
    publishTime: `${seconds}s ${nanos ?? 0}ns`,
    bytes: encodedBytes(message),
  };
}

export class Client {
  history = new History();
  #serial = 0;

  /**
   * @param {Member} member
   * @param {string} [topic] with this it creates a subscription, otherwise a topic
   * @returns {Promise<string | undefined>} the new name, if that was confirmed
   */
  async create(member, topic) {
    const name = `${PROJECT}/${topic ? 'subscriptions/sub' : 'topics/topic'}-${this.#serial++}`;
    const method = topic ? 'CreateSubscription' : 'CreateTopic';
    const { call } = await this.#call(member, method, { name, topic });
    this.history.creates.push({ ...call, name, topic });
    return call.error ? undefined : name;
  }

  /**
   * @param {Member} member
   * @param {string} topic
   * @param {number[]} sizes of the messages
   * @returns {Promise<boolean>} whether it was confirmed
   */
  async publish(member, topic, sizes) {
    const messages = sizes.map((size) => ({
      data: randomBytes(size),
      attributes: { key: `m${this.#serial++}` },
    }));
    const { call, response } = await this.#call(member, 'Publish', { topic, messages });
    const ids = response?.messageIds ?? [];
    this.history.publishes.push({ ...call, topic, messages: messages.map(describeSent), ids });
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
    this.history.pulls.push({ ...call, subscription, messages: received.map(describeDelivered) });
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
    const start = { broker: nodeId, subscription, startMs: performance.now() };
    const first = { subscription, streamAckDeadlineSeconds: 10, maxOutstandingMessages: 100 };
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
   * @returns {Promise<boolean>} whether it was confirmed
   */
  async ack(member, subscription, received) {
    const request = { subscription, ackIds: ackIds(received) };
    const { call } = await this.#call(member, 'Acknowledge', request);
    const keys = received.map(({ message }) => message.attributes?.key);
    this.history.acks.push({ ...call, subscription, keys });
    return !call.error;
  }

  /**
   * @param {Member} member
   * @param {string} subscription
   * @param {Received[]} received
   */
  async nack(member, subscription, received) {
    const request = { subscription, ackIds: ackIds(received), ackDeadlineSeconds: 0 };
    await this.#call(member, 'ModifyAckDeadline', request);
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
