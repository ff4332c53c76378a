// Google's high-level clients behind one interface, so that a test is written once for all.

import { randomUUID } from 'node:crypto';
import { it } from 'node:test';

import { Subscription } from '../../broker/fixture.mjs';
import { waitFor } from '../../support/wait.mjs';
import { AppProcess, COMMANDS, toError } from './process.mjs';

/**
 * @typedef {import('../../broker/fixture.mjs').Topic} Topic
 * @typedef {import('../fixture.mjs').Brokers} Brokers
 * @typedef {import('./process.mjs').ClientName} ClientName
 * @typedef {{data: string, orderingKey?: string, attributes?: Record<string, string>}} Outgoing
 * @typedef {() => Promise<string>} Reply gives the client's verdict, such as INVALID_ACK_ID
 * @typedef {Required<Outgoing> & {id: string, ackId: string, deliveryAttempt: number, ack: Reply,
 *   nack: Reply}} Message
 */

export const CLIENTS = /** @type {ClientName[]} */ (Object.keys(COMMANDS));

/** A client waits for minutes where a broker gives no answer. */
export const APP_TEST = { timeout: 120_000 };

const BATCH_SIZE = 7; // so that a short test makes many batches
const POLLING = { intervalMs: 10 };

/** All that a client has handed to the application. */
export class Subscriber {
  /** @type {Message[]} */
  messages = [];
  /** @type {Error | undefined} */
  error;

  get texts() {
    return this.messages.map(({ data }) => data);
  }

  /**
   * Waits until `count` messages have come in all, and returns those that have.
   *
   * @param {number} count
   */
  async receive(count) {
    const check = () => {
      if (this.error || this.messages.length >= count) return true;
      throw new Error(`there are ${this.messages.length}`);
    };
    await waitFor(`${count} messages`, check, POLLING);
    if (this.error) throw this.error;
    return [...this.messages];
  }

  /** Rejects with the error at which the client gives up. */
  async failure() {
    throw await waitFor('the subscriber to fail', () => this.error, POLLING);
  }
}

export class App {
  #process;
  #brokers;
  #test;

  /**
   * @param {ClientName} name
   * @param {Brokers} brokers each action goes to the next of them
   * @param {import('node:test').TestContext} test whose end closes the subscribers
   */
  constructor(name, brokers, test) {
    this.client = name;
    this.#process = AppProcess.of(name);
    this.#brokers = brokers;
    this.#test = test;
  }

  /**
   * @param {string} action
   * @param {object} request
   */
  #call(action, request) {
    return this.#process.call(this.#brokers.broker.address, action, request);
  }

  /**
   * @param {Topic} topic
   * @param {object} [settings]
   */
  async createSubscription(topic, settings = {}) {
    const name = `${topic.project}/subscriptions/s-${randomUUID()}`;
    await this.#call('createSubscription', { name, topic: topic.name, settings });
    return new Subscription(this.#brokers, name);
  }

  /**
   * A new topic, and a subscription that the client makes.
   *
   * @param {object} [settings]
   */
  async queue(settings) {
    const topic = await this.#brokers.topic();
    return { topic, subscription: await this.createSubscription(topic, settings) };
  }

  /**
   * @param {Subscription} subscription
   * @param {object} settings
   */
  update({ name }, settings) {
    return this.#call('updateSubscription', { name, settings });
  }

  /**
   * @param {Subscription} subscription
   * @param {object} pushConfig
   */
  modifyPushConfig({ name }, pushConfig) {
    return this.#call('modifyPushConfig', { name, pushConfig });
  }

  /** @param {Subscription} subscription */
  detach({ name }) {
    return this.#call('detach', { name });
  }

  /**
   * @param {Subscription} subscription
   * @returns {Promise<string>} the snapshot's name
   */
  async createSnapshot({ name, project }) {
    const snapshot = `${project}/snapshots/n-${randomUUID()}`;
    await this.#call('createSnapshot', { name, snapshot });
    return snapshot;
  }

  /**
   * @param {Subscription} subscription
   * @param {{snapshot: string} | {timeMs: number}} target
   */
  seek({ name }, target) {
    return this.#call('seek', { name, ...target });
  }

  /**
   * Hands all the messages to a batching publisher at once.
   *
   * @param {Topic} topic
   * @param {(string | Outgoing)[]} outgoing a string stands for a message with that data
   * @returns {Promise<string[]>} the ids
   */
  publish(topic, outgoing) {
    const messages = outgoing.map((each) => (typeof each === 'string' ? { data: each } : each));
    return this.#call('publish', { topic: topic.name, messages, batchSize: BATCH_SIZE });
  }

  /**
   * Acks in one call of the generated client, as an application that uses Pull does.
   *
   * @param {Subscription} subscription
   * @param {string[]} ackIds
   * @returns {Promise<{code: number, reason: string, failures: object} | null>} null for success
   */
  acknowledge({ name }, ackIds) {
    return this.#call('acknowledge', { name, ackIds });
  }

  /**
   * @param {Subscription} subscription
   * @param {(message: Message) => unknown} [onMessage]
   */
  async subscribe({ name }, onMessage) {
    const result = new Subscriber();
    const subscriber = this.#process.listen(({ error, delivery, message }) => {
      if (error) return void (result.error ??= toError(error));
      message.ack = () => this.#call('ack', { delivery });
      message.nack = () => this.#call('nack', { delivery });
      result.messages.push(message);
      onMessage?.(message);
    });
    await this.#call('subscribe', { name, subscriber });
    this.#test.after(() => this.#call('close', { subscriber }));
    return result;
  }
}

/** @param {Message} message */
export const ack = (message) => message.ack();

/** @param {Message} message */
export const nack = (message) => message.nack();

/** @param {ClientName[]} names */
function itWith(names) {
  /**
   * @param {Brokers} brokers
   * @param {string} title
   * @param {(app: App, t: import('node:test').TestContext) => Promise<void>} test
   */
  return (brokers, title, test) => {
    for (const name of names) {
      it(`${title} (${name})`, APP_TEST, (t) => test(new App(name, brokers, t), t));
    }
  };
}

/** Declares a test for each client. */
export const itWithEachClient = itWith(CLIENTS);

/** For a subscriber's failed ack, at which gcloud's copy of the Python client raises NameError. */
export const itWithNodeClients = itWith(['Node 5', 'Node 6']);
