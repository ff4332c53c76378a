import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { numbered, refused, texts } from '../broker/fixture.mjs';
import { latestBacklogs } from '../support/admin.mjs';
import { BrokerCluster } from '../support/broker-cluster.mjs';
import { waitFor } from '../support/wait.mjs';

const CATALOG = 0;
const SHARD = 1;

/** With one shard, every message depends on the broker that the test takes away. */
async function oneShard(t) {
  const cluster = await BrokerCluster.forTest(t, { shards: '1' }).start();
  const leader = await cluster.leaderOf(SHARD);
  const others = cluster.others(leader);
  return { cluster, leader, others, ...(await others[0].queue({ ackDeadlineSeconds: 600 })) };
}

/** Every count that a WatchBacklog stream has given for a subscription. */
function countsReported(watch, { name }) {
  return watch.responses.flatMap((update) => latestBacklogs([update]).get(name)?.messages ?? []);
}

describe('losing brokers', { concurrency: 3 }, () => {
  it("after SIGKILL of a shard's leader a publish waits, and acks and streams hold", async (t) => {
    const { cluster, leader, others, topic, subscription } = await oneShard(t);
    await topic.publish(['acked', 'leased']);
    const stream = subscription.stream({ maxOutstandingMessages: 2 });
    const first = await stream.receive(2);
    await subscription.ack(first.filter(({ message }) => String(message.data) === 'acked'));

    await leader.stop('SIGKILL');
    await waitFor(
      'the loss to be noticed',
      async () => {
        const { brokers } = await others[0].view();
        return !brokers.find(({ nodeId }) => nodeId === leader.nodeId).reachable;
      },
      { intervalMs: 1 },
    );
    await topic.publish(['later']);

    // Both fit only if the stream got back the room that the lost lease took.
    assert.deepEqual(texts((await stream.receive(4)).slice(2)), ['later', 'leased']);
    await cluster.backlogReaches(subscription, 2, others);
  });

  it('an ack id from the old leader works on the new one', async (t) => {
    const { cluster, leader, others, topic, subscription } = await oneShard(t);
    await topic.publish(['x']);
    const received = await subscription.pull(1);
    await leader.stop('SIGKILL');
    await cluster.leaderOf(SHARD, others);

    await others[1].via(subscription).ack(received);

    await cluster.backlogReaches(subscription, 0, others);
  });

  it("after SIGKILL of the catalog's leader, a new subscription misses nothing", async (t) => {
    const cluster = await BrokerCluster.forTest(t).start();
    const leader = await cluster.leaderOf(CATALOG);
    const { topic, subscription } = await leader.queue();

    await leader.stop('SIGKILL');

    const [first, second] = cluster.others(leader);
    await cluster.leaderOf(CATALOG, [first, second]);
    const later = await first.via(topic).subscribe();
    await second.via(topic).publishEach(numbered(8));
    assert.deepEqual(texts(await first.via(subscription).pull(8)), numbered(8));
    assert.deepEqual(texts(await later.pull(8)), numbered(8));
  });

  it('a leader that is cut off confirms nothing, and withdraws its backlog', async (t) => {
    const { cluster, leader, others, topic, subscription } = await oneShard(t);
    await topic.publish(['before']);
    const received = await subscription.pull(1);
    const watch = leader.api.watchBacklog();
    await waitFor('the backlog', () => countsReported(watch, subscription).includes(1));

    await cluster.partition(leader);

    const refusals = Promise.all([
      refused(leader.via(topic).publish(['cut off']), 'UNAVAILABLE', ''),
      refused(leader.via(subscription).ack(received), 'UNAVAILABLE', ''),
    ]);
    await cluster.leaderOf(SHARD, others);
    await topic.publish(['after', 'after']);
    await refusals;
    await waitFor('the old figure to be withdrawn', async () => {
      assert.ok(watch.status || !latestBacklogs(watch.responses).has(subscription.name));
      assert.equal((await leader.via(subscription).gauges()).messages, undefined);
      return !(await leader.isReady());
    });

    await cluster.heal();
    await cluster.settled();
    await cluster.backlogReaches(subscription, 3);
    assert.deepEqual(texts(await leader.via(subscription).pull(3)), ['after', 'after', 'before']);
  });

  it('a leader that wakes from SIGSTOP neither confirms, delivers nor reports', async (t) => {
    const { cluster, leader, others, topic, subscription } = await oneShard(t);
    await topic.publish(['acked meanwhile']);
    await cluster.backlogReaches(subscription, 1);
    leader.broker.signal('SIGSTOP');
    await cluster.partition(leader); // so that nobody tells it
    await cluster.leaderOf(SHARD, others);
    await subscription.ack(await subscription.pull(1));
    await topic.publish(['new', 'new']);

    // These are waiting in its socket when it wakes.
    const watch = leader.api.watchBacklog();
    const pulling = leader
      .via(subscription)
      .pullNow()
      .catch(() => []);
    const publishing = leader.via(topic).publish(['deposed']);
    await others[0].view();
    leader.broker.signal('SIGCONT');

    await refused(publishing, 'UNAVAILABLE', '');
    assert.deepEqual(texts(await pulling), []);
    assert.deepEqual(countsReported(watch, subscription), []);
    await cluster.heal();
    await cluster.backlogReaches(subscription, 2);
  });

  it('without a majority calls get UNAVAILABLE, and all returns with it', async (t) => {
    const cluster = await BrokerCluster.forTest(t).start();
    const [last, ...gone] = cluster.members;
    const { topic, subscription } = await last.queue({ ackDeadlineSeconds: 600 });
    await topic.publish(numbered(10));
    const received = await subscription.pull(10);

    await Promise.all(gone.map((member) => member.stop('SIGKILL')));

    await waitFor('/readyz to fail', async () => !(await last.isReady()));
    const calls = [
      topic.publish(['refused']),
      subscription.ack(received),
      subscription.pullNow(),
      last.topic(),
      last.resize(1),
    ];
    await Promise.all(calls.map((call) => refused(call, 'UNAVAILABLE', '')));
    assert.equal((await subscription.gauges()).messages, undefined);
    assert.equal(await last.metric('tidings_cluster_leaderless_groups'), 5);
    assert.equal((await last.view()).neededBrokers, 3);
    assert.equal((await last.broker.get('/healthz')).status, 200);

    await gone[0].start();
    await cluster.backlogReaches(subscription, 10, [last, gone[0]]);
    await topic.publish(['taken']);
    assert.deepEqual(texts(await subscription.pull(11)), [...numbered(10), 'taken']);
  });
});
