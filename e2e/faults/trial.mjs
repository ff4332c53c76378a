// A cluster under load, to which the caller does harm, and the verdict on what clients saw.

import assert from 'node:assert/strict';

import { BrokerCluster } from '../support/broker-cluster.mjs';
import { check } from './checker.mjs';
import { Random } from './random.mjs';
import { listResources, peekBack, readBack } from './read-back.mjs';
import { Workload } from './workload.mjs';

export class Trial {
  /**
   * @param {BrokerCluster} cluster
   * @param {Random} random
   */
  constructor(cluster, random) {
    this.cluster = cluster;
    this.workload = new Workload(cluster, random);
    this.history = this.workload.client.history;
  }

  /**
   * One for this test alone, with its load running.
   *
   * @param {import('node:test').TestContext} test
   */
  static async forTest(test, brokers = 3) {
    test.after(() => trial.workload.stop()); // first, and then the cluster's own clean-up
    const trial = new Trial(BrokerCluster.forTest(test), new Random(test.name));
    await trial.cluster.start(brokers);
    await trial.workload.start();
    return trial;
  }

  /** Ends the load on a cluster of three, reads everything back, and stops the brokers. */
  async judge() {
    const { cluster, history, workload } = this;
    await cluster.settled();
    await workload.progress();
    await workload.stop();

    history.listings = await Promise.all(cluster.active.map(listResources));
    const created = history.creates.filter(({ topic, error }) => topic && !error);
    const subscriptions = new Set([...workload.audits, ...created.map(({ name }) => name)]);
    for (const name of workload.featured) subscriptions.delete(name);
    history.readBacks = await readBack(cluster.active, [...subscriptions]);
    for (const name of workload.featured)
      history.readBacks.push(await peekBack(cluster.active, name));
    await this.#readEachVolume();

    return [...check(history), ...cluster.crashes.map((detail) => ({ rule: 'crash', detail }))];
  }

  async assertNothingLost() {
    assert.deepEqual((await this.judge()).slice(0, 10), []);
  }

  // A read through any broker is answered by the leaders, so it says nothing of the other copies.
  async #readEachVolume() {
    const { cluster, history, workload } = this;
    const { id } = await cluster.settled();
    await cluster.stop('SIGKILL');
    for (const member of cluster.active) {
      member.supervised = false;
      await member.start({ 'sole-survivor': `${id}/${member.nodeId}` });
      history.readBacks.push(...(await readBack([member], [workload.audits[member.nodeId]])));
      await member.stop('SIGKILL');
    }
  }
}
