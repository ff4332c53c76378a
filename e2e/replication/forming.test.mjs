import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { describe, it } from 'node:test';

import { refused } from '../broker/fixture.mjs';
import { BrokerCluster } from '../support/broker-cluster.mjs';
import { waitFor } from '../support/wait.mjs';

const voters = (group) => group.replicas.filter(({ voter }) => voter).map(({ nodeId }) => nodeId);
const spread = (counts) => Math.max(...counts) - Math.min(...counts);

describe('a new cluster', { concurrency: true }, () => {
  it('forms only once every listed peer is up', async (t) => {
    const cluster = await BrokerCluster.forTest(t).provide(3);
    const early = cluster.members.slice(0, 2);
    for (const member of early) member.launch();
    await Promise.all(early.map((member) => member.answers()));

    await refused(early[0].topic(), 'UNAVAILABLE', '');

    for (const member of early) {
      assert.equal((await member.view()).id, '');
      assert.equal(await member.isReady(), false);
      assert.equal((await member.broker.get('/healthz')).status, 200);
    }
    await cluster.start();
    await early[0].topic();
  });

  it('of five brokers puts each group in three zones, and spreads the leaders', async (t) => {
    const cluster = await BrokerCluster.forTest(t, { shards: '9' }).start(5);

    const { groups, brokers } = await cluster.settled();

    assert.equal(groups.length, 10);
    for (const group of groups) {
      const zones = voters(group).map((nodeId) => cluster.members[nodeId].zone);
      assert.deepEqual(zones.sort(), ['zone-a', 'zone-b', 'zone-c'], `group ${group.id}`);
    }
    assert.ok(spread(brokers.map(({ leaders }) => leaders)) <= 1, JSON.stringify(brokers));
  });

  it("takes node ids from pods' names, and zones from files", async (t) => {
    const cluster = await BrokerCluster.forTest(t).provide(3);
    const folder = mkdtempSync('/var/tmp/tidings-test-');
    t.after(() => rmSync(folder, { recursive: true }));

    ['eu-west1-b\n', 'eu-west1-c', ''].forEach((zone, i) => {
      writeFileSync(`${folder}/${i}`, zone);
      cluster.members[i].launch({ 'node-id': `my-2-broker-${i}`, 'zone-file': `${folder}/${i}` });
    });

    const { brokers } = await cluster.settled();
    assert.deepEqual(brokers.map(({ nodeId, zone }) => `${nodeId}:${zone}`).sort(), [
      '0:eu-west1-b',
      '1:eu-west1-c',
      '2:',
    ]);
  });
});

describe('Admin and the metrics', () => {
  const cluster = BrokerCluster.forSuite();

  const memberGauges = async (member) =>
    (await member.samples('tidings_cluster_member'))
      .map(({ labels, value }) => `${labels.node_id} ${labels.zone} ${value}`)
      .sort();

  it('show the same members, zones and even leaders on every broker', async () => {
    const { id } = await cluster.settled();
    assert.match(id, /^[0-9a-f]+$/);

    for (const member of cluster.members) {
      const view = await member.view();
      assert.deepEqual([view.id, view.answeringNodeId], [id, member.nodeId]);
      assert.equal(new Set(view.brokers.map(({ memberId }) => memberId)).size, 3);
      for (const { nodeId, zone, address, reachable, replicas, leaders } of view.brokers) {
        const actual = cluster.members[nodeId];
        assert.deepEqual([zone, address], [actual.zone, actual.peerAddress]);
        assert.deepEqual([reachable, replicas], [true, 5]);
        assert.equal(leaders, view.groups.filter(({ leader }) => leader === nodeId).length);
        assert.ok(leaders === 1 || leaders === 2, `broker ${nodeId} leads ${leaders} of 5 groups`);
      }
      for (const group of view.groups) {
        assert.deepEqual([voters(group).sort(), group.underReplicated], [[0, 1, 2], false]);
      }
      const joined = member.log.find((line) => line.includes('joined the cluster'));
      assert.equal(JSON.parse(joined).cluster_id, id);
    }
  });

  it('agree with each other', async () => {
    const { brokers } = await cluster.settled();

    for (const { nodeId, leaders } of brokers) {
      const member = cluster.members[nodeId];
      assert.deepEqual(await memberGauges(member), ['0 zone-a 1', '1 zone-b 1', '2 zone-c 1']);
      assert.equal(await member.metric('tidings_broker_leaders'), leaders);
      assert.equal(await member.metric('tidings_broker_replicas'), 5);
      assert.equal(await member.metric('tidings_cluster_under_replicated_groups'), 0);
      assert.equal(await member.metric('tidings_cluster_leaderless_groups'), 0);
      assert.equal(await member.metric('tidings_broker_disk_full'), 0);
    }
  });

  it('show a missing broker, its lag and the under-replicated groups', async () => {
    const [first, second, missing] = cluster.members;
    const { topic } = await first.queue();
    await missing.stop('SIGKILL');
    await waitFor('a publish', () => topic.publish(['x']));

    await waitFor('the outage to show', async () => {
      const { settled, brokers, groups } = await first.view();
      assert.equal(settled, false);
      assert.equal(brokers.find(({ nodeId }) => nodeId === 2).reachable, false);
      const absent = groups.map(({ replicas }) => replicas.find(({ nodeId }) => nodeId === 2));
      assert.ok(groups.every(({ underReplicated }) => underReplicated));
      assert.ok(absent.every(({ inSync }) => !inSync));
      assert.ok(absent.some(({ lagEntries }) => lagEntries > 0));

      assert.deepEqual(await memberGauges(first), ['0 zone-a 1', '1 zone-b 1', '2 zone-c 0']);
      assert.equal(await first.metric('tidings_cluster_under_replicated_groups'), 5);
      assert.equal(await first.metric('tidings_cluster_leaderless_groups'), 0);
      const lags = await Promise.all(
        [first, second].map((member) => member.samples('tidings_replica_lag_entries')),
      );
      const its = lags.flat().filter(({ labels }) => labels.node_id === '2');
      assert.deepEqual(its.map(({ labels }) => labels.group).sort(), ['0', '1', '2', '3', '4']);
      return its.some(({ value }) => value > 0);
    });

    await cluster.start();
    assert.equal(await first.metric('tidings_cluster_under_replicated_groups'), 0);
  });

  it('take a size from 1 to 256, and the same one twice', async () => {
    const [first, second] = cluster.members;

    await refused(first.resize(0), 'INVALID_ARGUMENT', 'brokers');
    await refused(first.resize(257), 'INVALID_ARGUMENT', '257');
    assert.equal((await first.view()).size, 0);

    for (const member of [first, second]) {
      const { size, neededBrokers } = await member.resize(3);
      assert.deepEqual({ size, neededBrokers }, { size: 3, neededBrokers: 3 });
    }
  });
});
