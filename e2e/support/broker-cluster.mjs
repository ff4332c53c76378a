// Real brokers that replicate, each on a host of its own. It has to run under isolated.sh.

import assert from 'node:assert/strict';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { after, before } from 'node:test';

import { latestBacklogs } from './admin.mjs';
import { Host } from './host.mjs';
import { Member } from './member.mjs';
import { waitFor } from './wait.mjs';

/** @typedef {import('./broker.mjs').Flags} Flags */

const REPLICAS = 3;

/** @type {WeakMap<object, BrokerCluster[]>} */
const clustersOfTest = new WeakMap();

export class BrokerCluster {
  /** @type {Member[]} by node id, the stopped ones included */
  members = [];
  /** How many of them, from the first, should be running and hold the replicas. */
  size = 0;
  #removed = false;
  #flags;

  /** @param {Flags} [flags] for every broker */
  constructor(flags) {
    this.#flags = flags;
  }

  /**
   * One for this test alone, as yet without brokers. A crash of one fails the test.
   *
   * @param {import('node:test').TestContext} test
   * @param {Flags} [flags]
   */
  static forTest(test, flags) {
    const cluster = new BrokerCluster(flags);
    const clusters = clustersOfTest.get(test) ?? [];
    clustersOfTest.set(test, clusters);
    if (clusters.push(cluster) > 1) return cluster;
    // One hook for all of a test's clusters, since a hook that fails skips the later ones.
    test.after(async () => {
      await Promise.all(clusters.map((each) => each.remove()));
      const crashes = clusters.flatMap((each) => each.crashes);
      if (crashes.length > 0 || ('passed' in test && !test.passed)) {
        for (const each of clusters) test.diagnostic(`logs: ${each.saveLogs()}`);
      }
      assert.deepEqual(crashes, []);
    });
    return cluster;
  }

  /** Three brokers for all the tests of the enclosing suite. */
  static forSuite() {
    const cluster = new BrokerCluster();
    before(() => cluster.start());
    after(async () => {
      await cluster.remove();
      assert.deepEqual(cluster.crashes, []);
    });
    return cluster;
  }

  get active() {
    return this.members.slice(0, this.size);
  }

  get crashes() {
    return this.members.flatMap(({ crashes }) => crashes);
  }

  /** @param {...Member} excluded */
  others(...excluded) {
    return this.active.filter((member) => !excluded.includes(member));
  }

  /**
   * Gives this many brokers a host and a volume, and starts none.
   *
   * @param {number} size
   */
  async provide(size) {
    while (this.members.length < size) {
      const nodeId = this.members.length;
      const host = await Host.create();
      assert.ok(!this.#removed, 'the cluster has been removed');
      this.members.push(new Member(nodeId, host, () => this.#flagsOf(nodeId)));
    }
    this.size = size;
    return this;
  }

  /**
   * Starts those of the first `size` brokers that are not running, and waits for them to settle.
   *
   * @param {number} [size]
   */
  async start(size = this.size || REPLICAS) {
    await this.provide(size);
    for (const member of this.active) if (!member.broker.running) member.launch();
    await this.settled();
    return this;
  }

  /**
   * Scales up or down, as the operator does.
   *
   * @param {number} size
   */
  async resize(size) {
    const [first] = this.members;
    await waitFor(`a resize to ${size}`, () => first.resize(size));
    const leaving = this.active.slice(size);
    if (leaving.length > 0) {
      await waitFor('the replicas to move', async () => (await first.view()).neededBrokers <= size);
      await Promise.all(leaving.map((member) => member.stop()));
    }
    const staying = this.size;
    await this.provide(size);
    for (const member of this.active.slice(staying)) member.launch();
    await this.settled();
  }

  /** Waits until all active brokers are ready, say `settled` and name the same leaders. */
  settled() {
    const check = async () => {
      const views = await Promise.all(this.active.map((member) => member.view()));
      /** @param {import('./admin.mjs').ClusterView} view */
      const leaders = (view) => view.groups.map(({ leader }) => leader);
      for (const view of views) {
        const ready = view.brokers.filter((each) => each.ready && each.nodeId < this.size);
        assert.ok(view.settled && ready.length === this.size, JSON.stringify(view));
        assert.deepEqual(leaders(view), leaders(views[0]));
      }
      return views[0];
    };
    return waitFor('the cluster to settle', check, { intervalMs: 50 });
  }

  /**
   * Waits until the brokers of `among` agree that one of them leads a group, and returns it.
   *
   * @param {number} group
   * @param {Member[]} [among]
   */
  leaderOf(group, among = this.active) {
    const check = async () => {
      const views = await Promise.all(among.map((member) => member.view()));
      const named = views.map(({ groups }) => groups.find(({ id }) => id === group)?.leader);
      return among.find(({ nodeId }) => named.every((leader) => leader === nodeId));
    };
    return waitFor(`a leader of group ${group}`, check, { intervalMs: 25 });
  }

  /**
   * Waits until each of `members` reports this backlog on Admin.WatchBacklog.
   *
   * @param {{name: string}} subscription
   * @param {number} messages
   * @param {Member[]} [members]
   */
  async backlogReaches({ name }, messages, members = this.active) {
    for (const { api, nodeId } of members) {
      let watch = api.watchBacklog();
      const check = () => {
        if (watch.status) watch = api.watchBacklog();
        assert.equal(latestBacklogs(watch.responses).get(name)?.messages, messages);
        return true;
      };
      await waitFor(`a backlog of ${messages} on broker ${nodeId}`, check, { intervalMs: 20 });
      watch.call.cancel();
    }
  }

  /**
   * Silently cuts brokers off from the others, in both directions. Clients still reach them all.
   *
   * @param {...Member} side
   */
  async partition(...side) {
    const rest = this.others(...side);
    /** @type {(from: Member[], to: Member[]) => Promise<void>[]} */
    const cut = (from, to) => from.map(({ host }) => host.dropPacketsTo(to.map((m) => m.host)));
    await Promise.all([...cut(side, rest), ...cut(rest, side)]);
  }

  async heal() {
    await Promise.all(this.members.map(({ host }) => host.stopDropping()));
  }

  /** @param {NodeJS.Signals} [signal] */
  stop(signal) {
    return Promise.all(this.active.map((member) => member.stop(signal)));
  }

  /** Writes each broker's log to a new folder, and returns its path. */
  saveLogs() {
    const folder = mkdtempSync('/var/tmp/tidings-logs-');
    for (const { nodeId, log } of this.members) {
      writeFileSync(`${folder}/broker-${nodeId}.log`, `${log.join('\n')}\n`);
    }
    return folder;
  }

  async remove() {
    this.#removed = true;
    await Promise.all(this.members.map((member) => member.remove()));
  }

  /** @param {number} nodeId */
  #flagsOf(nodeId) {
    const listed = this.members.slice(0, REPLICAS).map(({ peerAddress }) => peerAddress);
    return {
      peers: listed.join(','),
      ...(nodeId >= listed.length && { 'peer-address': this.members[nodeId].peerAddress }),
      ...this.#flags,
    };
  }
}
