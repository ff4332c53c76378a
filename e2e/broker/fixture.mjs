// What the broker's tests share: a running broker, and short ways to say the usual calls.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { after, before } from 'node:test';

import grpc from '@grpc/grpc-js';

import { Broker } from '../support/broker.mjs';
import { waitFor } from '../support/wait.mjs';
import { Api } from './api.mjs';

/** @typedef {import('./api.mjs').CallOptions} CallOptions */
/** @typedef {{ackId: string, message: any}} Received */

export const DAY_SECONDS = 86_400;

/** A broker and a connection to it. */
export class Fixture {
  broker = new Broker();
  /** @type {Api | undefined} */
  #api;

  /**
   * One for all the tests of the enclosing suite.
   *
   * @param {Record<string, string | true>} [flags]
   */
  static forSuite(flags) {
    const fixture = new Fixture();
    before(() => fixture.start(flags));
    after(() => fixture.remove());
    return fixture;
  }

  /**
   * One for this test alone, not yet started.
   *
   * @param {import('node:test').TestContext} test
   */
  static forTest(test) {
    const fixture = new Fixture();
    test.after(() => fixture.remove());
    return fixture;
  }

  /** @param {Record<string, string | true>} [flags] */
  async start(flags) {
    await this.broker.start(flags);
    this.#api?.close();
    this.#api = new Api(this.broker.address);
    return this;
  }

  /** @param {NodeJS.Signals} signal */
  async restart(signal) {
    await this.broker.stop(signal);
    await this.start();
  }

  async remove() {
    this.#api?.close();
    await this.broker.remove();
  }

  get api() {
    assert.ok(this.#api, 'the broker has not been started');
    return this.#api;
  }

  /** @type {Api['call']} */
  call(method, request, options) {
    return this.api.call(method, request, options);
  }

  /**
   * Creates a topic, by default in a project of its own.
   *
   * @param {object} [fields]
   */
  async topic(fields) {
    const request = { name: `${newProject()}/topics/orders`, ...fields };
    return new Topic(this, (await this.call('CreateTopic', request)).name);
  }

  /**
   * Creates a topic with one subscription.
   *
   * @param {object} [fields] of the subscription
   */
  async queue(fields) {
    const topic = await this.topic();
    return { topic, subscription: await topic.subscribe(fields) };
  }
}

class Resource {
  /**
   * @param {Pick<Fixture, 'call' | 'api' | 'broker'>} fixture
   * @param {string} name
   */
  constructor(fixture, name) {
    this.fixture = fixture;
    this.name = name;
    this.project = name.split('/', 2).join('/');
  }
}

export class Topic extends Resource {
  get() {
    return this.fixture.call('GetTopic', { topic: this.name });
  }

  /**
   * @param {string[]} paths
   * @param {object} [fields]
   */
  update(paths, fields) {
    const topic = { name: this.name, ...fields };
    return this.fixture.call('UpdateTopic', { topic, updateMask: { paths } });
  }

  delete() {
    return this.fixture.call('DeleteTopic', { topic: this.name });
  }

  /**
   * Sends one request.
   *
   * @param {(string | object)[]} messages a string stands for a message with that data
   * @returns {Promise<string[]>} the ids
   */
  async publish(messages) {
    const response = await this.fixture.call('Publish', {
      topic: this.name,
      messages: messages.map(toMessage),
    });
    return response.messageIds;
  }

  /**
   * Sends a request for each message, so that they spread over the topic's partitions.
   *
   * @param {(string | object)[]} messages
   */
  async publishEach(messages) {
    return (await Promise.all(messages.map((message) => this.publish([message])))).flat();
  }

  /** @param {object} [fields] */
  async subscribe(fields) {
    const name = `${this.project}/subscriptions/s-${randomUUID()}`;
    const request = { name, topic: this.name, ...fields };
    return new Subscription(
      this.fixture,
      (await this.fixture.call('CreateSubscription', request)).name,
    );
  }
}

export class Subscription extends Resource {
  /**
   * Calls a method whose request has a `subscription` name.
   *
   * @type {(method: string, fields?: object, options?: CallOptions) => Promise<any>}
   */
  call(method, fields, options) {
    return this.fixture.call(method, { subscription: this.name, ...fields }, options);
  }

  get() {
    return this.call('GetSubscription');
  }

  /**
   * @param {string[]} paths
   * @param {object} [fields]
   */
  update(paths, fields) {
    const subscription = { name: this.name, ...fields };
    return this.fixture.call('UpdateSubscription', { subscription, updateMask: { paths } });
  }

  delete() {
    return this.call('DeleteSubscription');
  }

  /**
   * Pulls until it has `count` messages.
   *
   * @param {number} count
   */
  async pull(count) {
    /** @type {Received[]} */
    const received = [];
    while (received.length < count) {
      const response = await this.call('Pull', { maxMessages: count - received.length });
      assert.ok(response.receivedMessages.length, `only ${received.length} of ${count} came`);
      received.push(...response.receivedMessages);
    }
    return received;
  }

  /**
   * Pulls what is ready, without waiting.
   *
   * @returns {Promise<Received[]>}
   */
  async pullNow() {
    const response = await this.call('Pull', { maxMessages: 1000, returnImmediately: true });
    return response.receivedMessages;
  }

  /** Pulls and acks until nothing is ready. */
  async drain() {
    /** @type {Received[]} */
    const received = [];
    for (let batch; (batch = await this.pullNow()).length > 0; received.push(...batch)) {
      await this.ack(batch);
    }
    return received;
  }

  /** @param {Received[]} received */
  ack(received) {
    return this.call('Acknowledge', { ackIds: ackIds(received) });
  }

  /**
   * @param {Received[]} received
   * @param {number} ackDeadlineSeconds 0 is a nack
   */
  setDeadline(received, ackDeadlineSeconds) {
    return this.call('ModifyAckDeadline', { ackIds: ackIds(received), ackDeadlineSeconds });
  }

  /** @param {object} [fields] of the first request */
  stream(fields) {
    const first = { subscription: this.name, streamAckDeadlineSeconds: 600, ...fields };
    return this.fixture.api.stream('StreamingPull', first);
  }

  /**
   * @param {object} [fields]
   * @returns {Promise<any>} the new snapshot
   */
  snapshot(fields) {
    const name = `${this.project}/snapshots/n-${randomUUID()}`;
    return this.call('CreateSnapshot', { name, ...fields });
  }

  /** @param {{time: object} | {snapshot: string}} target */
  seek(target) {
    return this.call('Seek', target);
  }

  /** The backlog gauges on /metrics. Those that are absent are undefined. */
  async gauges() {
    const lines = (await (await this.fixture.broker.get('/metrics')).text()).split('\n');
    const [, project, , id] = this.name.split('/');
    /** @param {string} gauge */
    const read = (gauge) => {
      const start = `pubsub_subscription_${gauge}_by_region{project_id="${project}",`;
      const line = lines.find(
        (each) => each.startsWith(start) && each.includes(`subscription_id="${id}"`),
      );
      return line && Number(line.split(' ').at(-1));
    };
    return {
      messages: read('num_unacked_messages'),
      bytes: read('unacked_bytes'),
      age: read('oldest_unacked_message_age'),
    };
  }

  /**
   * Waits until this many messages are unacked, and returns the gauges.
   *
   * @param {number} messages
   */
  backlogReaches(messages) {
    const check = async () => {
      const gauges = await this.gauges();
      assert.equal(gauges.messages, messages);
      return gauges;
    };
    return waitFor(`a backlog of ${messages}`, check, { intervalMs: 10, timeoutMs: 20_000 });
  }
}

/** @param {string | {data?: string | Buffer}} given */
function toMessage(given) {
  const message = typeof given === 'string' ? { data: given } : given;
  const { data } = message;
  return typeof data === 'string' ? { ...message, data: Buffer.from(data) } : message;
}

export function newProject() {
  return `projects/p-${randomUUID()}`;
}

/**
 * `count` distinct texts, already sorted.
 *
 * @param {number} count
 */
export function numbered(count, prefix = 'm') {
  return Array.from({ length: count }, (_, i) => prefix + String(i).padStart(5, '0'));
}

/**
 * The messages' data, sorted: without ordering keys no order is promised.
 *
 * @param {Received[]} received
 */
export function texts(received) {
  return received.map(({ message }) => String(message.data)).sort();
}

/** @param {Received[]} received */
export function ackIds(received) {
  return received.map(({ ackId }) => ackId);
}

/** @param {{seconds?: number, nanos?: number}} timestamp */
export function toMillis({ seconds = 0, nanos = 0 }) {
  return seconds * 1000 + nanos / 1e6;
}

/**
 * Asserts that a call fails with this status code, and with a text that holds `words`.
 *
 * @param {Promise<unknown>} call
 * @param {keyof typeof grpc.status} code
 * @param {string} words
 */
export function refused(call, code, words) {
  return assert.rejects(call, (/** @type {grpc.ServiceError} */ error) => {
    assert.equal(grpc.status[error.code], code, error.message);
    assert.ok(error.details.includes(words), `"${words}" is not in: ${error.details}`);
    return true;
  });
}
