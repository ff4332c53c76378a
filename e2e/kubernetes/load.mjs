// Publishers and a subscriber that keep going through the `pubsub` Service, whatever happens.

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import { Api } from '../broker/api.mjs';
import { Project } from '../support/project.mjs';
import { ENDPOINT } from '../support/release.mjs';
import { waitFor } from '../support/wait.mjs';

const PUBLISHERS = 3;
const BATCH = 5;
const PAUSE_MS = 50;
const CALL = { timeoutMs: 3000 };

/** @param {number} number */
const payload = (number) => `${number} `.repeat(40);

/**
 * The subscription `live` is read all along. `kept` is read only at the end, so its messages have
 * to outlast all that a test does.
 */
export class Load {
  /** @type {Map<string, string>} the text of each confirmed message, by its id */
  #confirmed = new Map();
  /** @type {Record<string, Map<string, string>>} likewise, what each subscription delivered */
  #received = { live: new Map(), kept: new Map() };
  /** @type {string[]} */
  #altered = [];
  #sent = 0;
  #publishing = true;
  #reading = true;
  /** @type {Promise<void>[]} */
  #publishers = [];
  /** @type {Promise<void>[]} */
  #readers = [];
  #lastConfirmedMs = performance.now();
  #lastError = '';
  /** The longest time in which no publish was confirmed. A test may reset it. */
  longestStallMs = 0;

  /** @param {Project} project */
  constructor(project) {
    this.project = project;
  }

  /** @param {string} name of a new namespace */
  static async start(name) {
    const load = new Load(await Project.create(name));
    await load.project.apply('Topic', 'load');
    for (const id of ['live', 'kept']) {
      await load.project.apply('Subscription', id, { topicRef: { name: 'load' } });
    }
    await load.project.waitUntilReady();
    load.#startPublishing();
    load.#readers.push(load.#read('live'));
    return load;
  }

  /** Waits until this many more messages have been confirmed. */
  async advances(messages = 100) {
    const goal = this.#confirmed.size + messages;
    await waitFor(`${messages} more confirmed messages`, () => {
      if (this.#confirmed.size < goal) throw new Error(`the last error was ${this.#lastError}`);
      return true;
    });
  }

  /** @param {() => Promise<unknown>} meanwhile runs with no publish under way */
  async paused(meanwhile) {
    await this.#stopPublishing();
    await meanwhile();
    this.#startPublishing();
  }

  /**
   * Stops publishing, and expects every confirmed message, unaltered, on both subscriptions.
   *
   * @returns {Promise<number>} how many those are
   */
  async assertNothingLost() {
    await this.advances();
    await this.#stopPublishing();
    this.#readers.push(this.#read('kept'));
    for (const [subscription, received] of Object.entries(this.#received)) {
      await waitFor(`every confirmed message on ${subscription}`, () => {
        const missing = [...this.#confirmed].filter(([id, text]) => received.get(id) !== text);
        assert.equal(missing.length, 0, `${missing.length} of ${this.#confirmed.size} are missing`);
        return true;
      });
    }
    assert.deepEqual(this.#altered, []);
    return this.#confirmed.size;
  }

  async remove() {
    this.#publishing = this.#reading = false;
    await Promise.all([...this.#publishers, ...this.#readers]);
    await this.project.remove();
  }

  #startPublishing() {
    this.#publishing = true;
    this.#publishers = Array.from({ length: PUBLISHERS }, () => this.#publish());
  }

  async #stopPublishing() {
    this.#publishing = false;
    await Promise.all(this.#publishers);
  }

  #publish() {
    const topic = `projects/${this.project.name}/topics/load`;
    return this.#repeat(
      () => this.#publishing,
      async (api) => {
        const texts = Array.from({ length: BATCH }, () => payload(this.#sent++));
        // Keys reach every partition, whichever broker takes the call.
        const orderingKey = `key-${this.#sent % 16}`;
        const messages = texts.map((text) => ({ data: Buffer.from(text), orderingKey }));
        const { messageIds } = await api.call('Publish', { topic, messages }, CALL);
        texts.forEach((text, index) => {
          if (this.#confirmed.has(messageIds[index])) this.#altered.push(`id reused for ${text}`);
          this.#confirmed.set(messageIds[index], text);
        });
        const nowMs = performance.now();
        this.longestStallMs = Math.max(this.longestStallMs, nowMs - this.#lastConfirmedMs);
        this.#lastConfirmedMs = nowMs;
      },
    );
  }

  /** @param {string} id */
  #read(id) {
    const subscription = `projects/${this.project.name}/subscriptions/${id}`;
    const request = { subscription, maxMessages: 1000, returnImmediately: true };
    return this.#repeat(
      () => this.#reading,
      async (api) => {
        const ackIds = [];
        for (const { ackId, message } of (await api.call('Pull', request, CALL)).receivedMessages) {
          const text = String(message.data);
          if (text !== payload(parseInt(text))) this.#altered.push(text);
          this.#received[id].set(message.messageId, text);
          ackIds.push(ackId);
        }
        if (ackIds.length > 0) await api.call('Acknowledge', { subscription, ackIds }, CALL);
      },
    );
  }

  /**
   * A failure gets a new connection, since the old one may lead to a dead node.
   *
   * @param {() => boolean} goOn
   * @param {(api: Api) => Promise<void>} step
   */
  async #repeat(goOn, step) {
    let api = new Api(ENDPOINT);
    while (goOn()) {
      try {
        await step(api);
      } catch (error) {
        this.#lastError = String(error);
        api.close();
        api = new Api(ENDPOINT);
      }
      await sleep(PAUSE_MS);
    }
    api.close();
  }
}
