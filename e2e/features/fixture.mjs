// One broker or three behind the same interface, so that a feature's tests run against both.

import assert from 'node:assert/strict';
import { after, before, describe } from 'node:test';

import { Fixture, Topic } from '../broker/fixture.mjs';
import { BrokerCluster } from '../support/broker-cluster.mjs';
import { ROUTER } from '../support/host.mjs';

/** @typedef {import('../support/broker.mjs').Flags} Flags */

const FIRST_SHARD = 1;

/** Each call goes to the next broker in turn, as it might behind a Service. */
export class Brokers {
  /** @type {Fixture[]} */
  members = [];
  /** @type {BrokerCluster | undefined} absent with one broker */
  cluster;
  /** @type {Fixture | undefined} */
  #avoided;
  #turn = 0;
  #flags;

  /**
   * @param {1 | 3} size
   * @param {Flags} [flags]
   */
  constructor(size, flags) {
    this.#flags = flags;
    if (size > 1) this.cluster = new BrokerCluster(flags);
    /** Where the brokers reach a server that the test starts. */
    this.testHost = this.cluster ? ROUTER : '127.0.0.1';
  }

  async start() {
    this.members = this.cluster ? this.cluster.members : [new Fixture()];
    await (this.cluster?.start() ?? this.members[0].start(this.#flags));
  }

  /** Fails if a broker has crashed. */
  async remove() {
    const { cluster, members } = this;
    if (cluster) {
      await cluster.remove();
      assert.deepEqual(cluster.crashes, []);
    } else {
      const { running, logLines } = members[0].broker;
      await members[0].remove();
      assert.ok(running, `the broker exited:\n${logLines.slice(-3).join('\n')}`);
    }
  }

  #next() {
    const usable = this.members.filter((member) => member !== this.#avoided);
    return usable[this.#turn++ % usable.length];
  }

  get api() {
    return this.#next().api;
  }

  get broker() {
    return this.#next().broker;
  }

  /** @type {Fixture['call']} */
  call(method, request, options) {
    return this.api.call(method, request, options);
  }

  /** @type {Fixture['topic']} */
  async topic(fields) {
    return new Topic(this, (await this.#next().topic(fields)).name);
  }

  /** @type {Fixture['queue']} */
  async queue(fields) {
    const topic = await this.topic();
    return { topic, subscription: await topic.subscribe(fields) };
  }

  /**
   * Sends all later calls past the first shard's leader, and returns a function that kills it and
   * waits for its successor. A single broker succeeds itself. With the flag `shards: '1'`, every
   * message depends on that leader.
   */
  async planLeaderCrash() {
    const { cluster, members } = this;
    if (!cluster) {
      return async () => {
        await members[0].broker.stop('SIGKILL');
        await members[0].start(this.#flags);
      };
    }
    const leader = await cluster.leaderOf(FIRST_SHARD);
    this.#avoided = leader;
    return async () => {
      await leader.stop('SIGKILL');
      await cluster.leaderOf(FIRST_SHARD, cluster.others(leader));
    };
  }
}

/**
 * Declares a suite for one broker and a suite for three. The tests of each share its brokers, and
 * all run side by side.
 *
 * @param {string} title
 * @param {(brokers: Brokers) => void} declareTests
 * @param {Flags} [flags] for every broker
 */
export function describeOnOneAndThree(title, declareTests, flags) {
  describe(title, { concurrency: true }, () => {
    for (const size of /** @type {const} */ ([1, 3])) {
      describe(size === 1 ? 'on one broker' : 'on three brokers', { concurrency: true }, () => {
        const brokers = new Brokers(size, flags);
        before(() => brokers.start());
        after(() => brokers.remove());
        declareTests(brokers);
      });
    }
  });
}
