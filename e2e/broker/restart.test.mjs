import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import grpc from '@grpc/grpc-js';

import { waitFor } from '../support/wait.mjs';
import { Fixture, numbered, texts } from './fixture.mjs';

const PADDING = '.'.repeat(500);

/** Publishes from several loops until the broker goes. Notes each confirmed message by its id. */
function publishUntilStopped(topic, label, confirmed) {
  const loop = async (name) => {
    for (let request = 0; ; request++) {
      const batch = numbered(1 + (request % 20), `${PADDING}${name}/${request}/`);
      const ids = await topic.publish(batch);
      ids.forEach((id, i) => {
        assert.ok(!confirmed.has(id), `id ${id} was given twice`);
        confirmed.set(id, batch[i]);
      });
    }
  };
  return Promise.all(numbered(8, label).map((name) => loop(name).catch((error) => error)));
}

/**
 * Passes large messages through a queue until the broker goes. The files that they share with the
 * small ones fill up, turn sparse and are rewritten, so a stop can come in the midst of any of that.
 */
async function churnUntilStopped({ topic, subscription }, progress) {
  const data = Buffer.alloc(1_000_000);
  for (; ; progress.bytes += data.length) {
    await topic.publish([{ data }]);
    await subscription.drain();
  }
}

const byId = (received) => new Map(received.map(({ message: m }) => [m.messageId, String(m.data)]));

const missingFrom = (delivered, confirmed) =>
  [...confirmed.keys()].filter((id) => delivered.get(id) !== confirmed.get(id));

for (const signal of ['SIGKILL', 'SIGTERM']) {
  describe(`after ${signal}`, () => {
    it('no message that was confirmed under load is lost or altered', async (t) => {
      const fixture = await Fixture.forTest(t).start();
      const { topic, subscription: idle } = await fixture.queue();
      const busy = await topic.subscribe();
      const bulk = await fixture.queue();
      const confirmed = new Map();
      const consumed = [];

      for (let round = 1; round <= 4; round++) {
        const stream = busy.stream({ maxOutstandingMessages: 500 });
        stream.call.on('data', ({ receivedMessages }) => {
          consumed.push(...receivedMessages);
          busy.ack(receivedMessages).catch(() => {}); // A lost ack only means a redelivery.
        });
        const goal = confirmed.size + round * 1500;
        const publishing = publishUntilStopped(topic, `round${round}-`, confirmed);
        const churned = { bytes: 0 };
        const churning = churnUntilStopped(bulk, churned).catch((error) => error);
        const loaded = () => confirmed.size >= goal && churned.bytes >= round * 30e6;
        await waitFor('some load', loaded, { intervalMs: 1 });

        const exit = await fixture.broker.stop(signal);

        for (const error of [...(await publishing), await churning]) {
          assert.equal(grpc.status[error.code], 'UNAVAILABLE', error.message);
        }
        assert.match(await stream.ended(), /^UNAVAILABLE/);
        assert.equal(exit.code, signal === 'SIGTERM' ? 0 : null);
        await fixture.start();
      }

      assert.deepEqual(missingFrom(byId(await idle.drain()), confirmed), []);
      assert.deepEqual(missingFrom(byId([...consumed, ...(await busy.drain())]), confirmed), []);
      await idle.backlogReaches(0);
      await busy.backlogReaches(0);
      t.diagnostic(`${confirmed.size} messages were confirmed`);
    });

    it('resources are as the last confirmed call left them', async (t) => {
      const fixture = await Fixture.forTest(t).start();
      const { topic, subscription } = await fixture.queue();
      const { project } = topic;
      const lists = () =>
        Promise.all(
          ['ListTopics', 'ListSubscriptions', 'ListSnapshots'].map((method) =>
            fixture.call(method, { project }),
          ),
        );
      const { name: snapshot } = await subscription.snapshot({ labels: { a: '1' } });
      await topic.publishEach(numbered(8));
      await subscription.drain();
      await (await topic.subscribe()).delete();
      await (await fixture.topic({ name: `${project}/topics/deleted` })).delete();
      await subscription.update(['ack_deadline_seconds'], { ackDeadlineSeconds: 45 });
      const newest = await topic.subscribe();
      const before = await lists();

      await fixture.restart(signal);

      assert.deepEqual(await lists(), before);
      await topic.publish(['new']);
      assert.deepEqual(texts(await newest.drain()), ['new']);
      await subscription.seek({ snapshot });
      await fixture.restart(signal);
      assert.deepEqual(texts(await subscription.drain()), [...numbered(8), 'new']);
    });
  });
}

describe('a clean restart', () => {
  it('keeps acks and the backlog, and ends leases', async (t) => {
    const fixture = await Fixture.forTest(t).start();
    const { topic, subscription } = await fixture.queue({ ackDeadlineSeconds: 600 });
    await topic.publishEach(numbered(40));
    const received = await subscription.pull(40);
    const unacked = received.filter((_, i) => i % 4 === 0);

    await subscription.ack(received.filter((each) => !unacked.includes(each)));
    await fixture.restart('SIGTERM');

    assert.equal((await subscription.backlogReaches(10)).bytes, 80);
    await subscription.ack(unacked.slice(0, 5));
    assert.deepEqual(texts(await subscription.drain()), texts(unacked.slice(5)));
  });

  it('keeps the number of shards that the folder began with', async (t) => {
    const fixture = await Fixture.forTest(t).start({ shards: '7' });
    const { topic, subscription } = await fixture.queue();
    await topic.publishEach(numbered(40));

    await fixture.restart('SIGTERM');

    assert.deepEqual(texts(await subscription.drain()), numbered(40));
  });
});
