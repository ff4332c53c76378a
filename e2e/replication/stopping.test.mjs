import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { texts } from '../broker/fixture.mjs';
import { BrokerCluster } from '../support/broker-cluster.mjs';
import { waitFor } from '../support/wait.mjs';

const CLEAN_EXIT = { code: 0, signal: null };
// Longer than any wait of a test, so that a broker which sits it out fails the test.
const ENDLESS_WAIT = { 'quorum-wait': '600' };

const unready = (member) => waitFor('/readyz to fail', async () => !(await member.isReady()));

describe('on SIGTERM a broker', { concurrency: 2 }, () => {
  it('hands over its leaderships, so that no publish through another fails', async (t) => {
    const cluster = await BrokerCluster.forTest(t, { shards: '1', ...ENDLESS_WAIT }).start();
    const leader = await cluster.leaderOf(1);
    const others = cluster.others(leader);
    const { topic, subscription } = await others[0].queue();
    let confirmed = 0;
    const publishUntilItIsGone = async (member) => {
      for (; leader.broker.running; confirmed++) await member.via(topic).publish(['x']);
    };

    const [exit] = await Promise.all([leader.stop(), ...others.map(publishUntilItIsGone)]);

    assert.deepEqual(exit, CLEAN_EXIT);
    const views = await Promise.all(others.map((member) => member.view()));
    for (const id of [0, 1]) {
      const leads = (view) => view.groups[id].leader === view.answeringNodeId;
      assert.ok(views.some(leads), `group ${id} was left without a leader`);
    }
    await cluster.backlogReaches(subscription, confirmed, others);
  });

  it('serves on while a quorum needs it, and goes once another is back', async (t) => {
    const cluster = await BrokerCluster.forTest(t, ENDLESS_WAIT).start();
    const [staying, needed, absent] = cluster.members;
    const { topic, subscription } = await staying.queue();
    await absent.stop();

    const stopping = needed.stop();

    await unready(needed);
    await waitFor('the others to know', async () => {
      const { brokers } = await staying.view();
      return brokers.find(({ nodeId }) => nodeId === needed.nodeId).stopping;
    });
    await needed.via(topic).publish(['while waiting']);
    const later = await topic.subscribe();
    assert.ok(needed.broker.running);
    absent.launch();
    assert.deepEqual(await stopping, CLEAN_EXIT);
    await topic.publish(['afterwards']);
    assert.deepEqual(texts(await subscription.pull(2)), ['afterwards', 'while waiting']);
    assert.deepEqual(texts(await later.pull(1)), ['afterwards']);
  });

  it('goes after --quorum-wait, even though it is needed', async (t) => {
    const cluster = await BrokerCluster.forTest(t, { 'quorum-wait': '1' }).start();
    const [, needed, absent] = cluster.members;
    await absent.stop();
    const startMs = performance.now();

    assert.deepEqual(await needed.stop(), CLEAN_EXIT);

    assert.ok(performance.now() - startMs >= 1000);
  });

  it('does not wait when all are stopping', async (t) => {
    const cluster = await BrokerCluster.forTest(t, ENDLESS_WAIT).start();
    const { topic, subscription } = await cluster.members[0].queue();
    await topic.publish(['x']);

    assert.deepEqual(await cluster.stop(), [CLEAN_EXIT, CLEAN_EXIT, CLEAN_EXIT]);

    await cluster.start();
    assert.deepEqual(texts(await subscription.pull(1)), ['x']);
  });

  it('that is told to stop together with another leaves a quorum', async (t) => {
    const cluster = await BrokerCluster.forTest(t, ENDLESS_WAIT).start();
    const [staying, ...leaving] = cluster.members;
    const { topic } = await staying.queue();

    for (const member of leaving) member.signalStop('SIGTERM');

    const gone = await waitFor('one to go', () => leaving.find(({ broker }) => !broker.running));
    await topic.publish(['x']);
    await staying.queue();
    const [waiting] = cluster.others(staying, gone);
    assert.ok(waiting.broker.running);
    gone.launch();
    assert.deepEqual(await waiting.broker.exited(), CLEAN_EXIT);
  });
});
