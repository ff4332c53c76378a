import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { waitFor } from '../support/wait.mjs';
import { DAY_SECONDS, Fixture, numbered, refused, texts, toMillis } from './fixture.mjs';

const LONG_AGO = { time: { seconds: -62_135_596_800 } };
const FAR_FUTURE = { time: { seconds: 253_402_300_799 } };

describe('snapshots', { concurrency: true }, () => {
  const fixture = Fixture.forSuite();

  it('are created, read, relabelled and deleted', async () => {
    const { topic, subscription } = await fixture.queue();
    const created = await subscription.snapshot({ name: '', labels: { a: '1' } });
    const { name } = created;
    const update = (path) =>
      fixture.call('UpdateSnapshot', {
        snapshot: { name, labels: { b: '2' } },
        updateMask: { paths: [path] },
      });
    const call = (method) => fixture.call(method, { snapshot: name });

    assert.ok(name.startsWith(`${topic.project}/snapshots/`), name);
    assert.deepEqual([created.topic, created.labels], [topic.name, { a: '1' }]);
    await refused(subscription.snapshot({ name }), 'ALREADY_EXISTS', name);
    await refused(update('expire_time'), 'INVALID_ARGUMENT', 'expire_time');
    assert.deepEqual(await call('GetSnapshot'), created);

    await update('labels');
    assert.deepEqual(await call('GetSnapshot'), { ...created, labels: { b: '2' } });

    await call('DeleteSnapshot');
    await refused(call('GetSnapshot'), 'NOT_FOUND', name);
    await refused(call('DeleteSnapshot'), 'NOT_FOUND', name);
    await refused(update('labels'), 'NOT_FOUND', name);
    await refused(subscription.seek({ snapshot: name }), 'NOT_FOUND', name);
  });

  it('expire seven days after their oldest message was published', async () => {
    const { topic, subscription } = await fixture.queue();
    await topic.publish(['x']);
    const [{ message }] = await subscription.pull(1);
    await waitFor('the message to age', async () => (await subscription.gauges()).age > 0.5);

    const { expireTime } = await subscription.snapshot();

    const lifeMs = toMillis(expireTime) - toMillis(message.publishTime);
    assert.ok(Math.abs(lifeMs - 7 * DAY_SECONDS * 1000) < 2, `it lives ${lifeMs} ms`);
  });

  it('bring back what was unacked and all that followed, again and again', async () => {
    const { topic, subscription } = await fixture.queue();
    await topic.publishEach(numbered(30, 'a'));
    const received = await subscription.pull(30);
    await subscription.ack(received.filter((_, i) => i % 3 > 0));
    const unacked = received.filter((_, i) => i % 3 === 0);

    const { name: snapshot } = await subscription.snapshot();
    await subscription.ack(unacked);
    await topic.publishEach(numbered(10, 'b'));
    await subscription.drain();

    for (let round = 0; round < 2; round++) {
      await subscription.seek({ snapshot });
      await subscription.backlogReaches(20);
      assert.deepEqual(texts(await subscription.drain()), [
        ...texts(unacked),
        ...numbered(10, 'b'),
      ]);
    }
  });

  it('outlive their source, and serve any subscription of the topic', async () => {
    const { topic, subscription: source } = await fixture.queue();
    const behind = await topic.subscribe();
    await topic.publish(['acked']);
    await source.drain();
    await topic.publish(['before']);
    const { name: snapshot } = await source.snapshot();
    await source.delete();
    await topic.publish(['later']);

    for (const subscription of [behind, await topic.subscribe()]) {
      await subscription.seek({ snapshot });
      assert.deepEqual(texts(await subscription.drain()), ['before', 'later']);
    }
  });

  it('can be deleted while a subscription still replays them', async () => {
    const { topic, subscription } = await fixture.queue();
    const { name: snapshot } = await subscription.snapshot();
    await topic.publishEach(numbered(10));
    await subscription.drain();

    await subscription.seek({ snapshot });
    await fixture.call('DeleteSnapshot', { snapshot });

    assert.deepEqual(texts(await subscription.drain()), numbered(10));
  });

  it('of another topic are refused', async () => {
    const { topic, subscription } = await fixture.queue();
    const { name: snapshot } = await (await fixture.queue()).subscription.snapshot();
    await topic.publish(['x']);

    await refused(subscription.seek({ snapshot }), 'FAILED_PRECONDITION', snapshot);

    assert.deepEqual(texts(await subscription.drain()), ['x']);
  });
});

describe('Seek', { concurrency: true }, () => {
  const fixture = Fixture.forSuite();

  it('to a time acks what came before, and replays from that instant', async () => {
    const { topic, subscription } = await fixture.queue({ retainAckedMessages: true });
    await topic.publishEach(numbered(8, 'early'));
    const earlyEnd = Date.now();
    await subscription.pull(8);
    await waitFor('the clock to move', () => Date.now() > earlyEnd + 1, { intervalMs: 1 });
    await topic.publish(['instant']);
    const [{ message }] = await subscription.drain();
    await topic.publishEach(numbered(8, 'late'));
    await subscription.drain();

    await subscription.seek({ time: message.publishTime });

    assert.deepEqual(texts(await subscription.drain()), ['instant', ...numbered(8, 'late')]);
    await subscription.backlogReaches(0);
  });

  it('brings back no acked message that only another subscription keeps', async () => {
    const { topic, subscription } = await fixture.queue();
    await topic.subscribe({ retainAckedMessages: true });
    await topic.publish(['acked']);
    await subscription.drain();
    await topic.publish(['unacked']);

    await subscription.seek(LONG_AGO);

    assert.deepEqual(texts(await subscription.drain()), ['unacked']);
  });

  it("reaches back before a subscription's creation only by topic retention", async () => {
    for (const retained of [true, false]) {
      const topic = await fixture.topic(
        retained ? { messageRetentionDuration: { seconds: 600 } } : {},
      );
      if (!retained) await topic.subscribe();
      await topic.publishEach(numbered(8));
      const subscription = await topic.subscribe({ retainAckedMessages: true });
      assert.deepEqual(await subscription.pullNow(), []);

      await subscription.seek(LONG_AGO);

      assert.deepEqual(texts(await subscription.drain()), retained ? numbered(8) : []);
    }
  });

  it('to the future purges only the present backlog', async () => {
    const { topic, subscription } = await fixture.queue();
    await topic.publishEach(numbered(8));

    await subscription.seek(FAR_FUTURE);
    await topic.publish(['later']);

    assert.deepEqual(texts(await subscription.drain()), ['later']);
  });

  it('ends leases and voids their ack ids, but leaves streams open', async () => {
    const { topic, subscription } = await fixture.queue();
    const { name: snapshot } = await subscription.snapshot();
    await topic.publish(['x']);
    const stream = subscription.stream({ maxOutstandingMessages: 1 });
    const before = await stream.receive(1);

    await subscription.seek({ snapshot });
    const [, again] = await stream.receive(2);
    await subscription.ack(before);
    await subscription.setDeadline([again], 0);

    assert.deepEqual(texts(await stream.receive(3)), ['x', 'x', 'x']);
  });

  it('needs a target', async () => {
    const { subscription } = await fixture.queue();

    await refused(subscription.seek({}), 'INVALID_ARGUMENT', 'neither time nor snapshot');
  });
});

describe('Admin.Seek', () => {
  const fixture = Fixture.forSuite();
  const seek = async (subscription, id, target) => {
    const request = { seek: { subscription: subscription.name, ...target }, id };
    return (await fixture.call('AdminSeek', request)).performed ?? false;
  };

  it('is carried out once for each id, across a crash and without its snapshot', async () => {
    const { topic, subscription } = await fixture.queue();
    const { name: snapshot } = await subscription.snapshot();
    await topic.publish(['x']);
    await subscription.drain();

    const racing = await Promise.all(
      numbered(5).map(() => seek(subscription, 'undo', { snapshot })),
    );
    assert.equal(racing.filter(Boolean).length, 1);
    assert.deepEqual(texts(await subscription.drain()), ['x']);
    assert.equal(await seek(subscription, 'purge', FAR_FUTURE), true);
    await topic.publish(['y']);
    await fixture.call('DeleteSnapshot', { snapshot });
    await fixture.restart('SIGKILL');

    assert.equal(await seek(subscription, 'undo', { snapshot }), false);
    assert.equal(await seek(subscription, 'purge', FAR_FUTURE), false);
    assert.deepEqual(texts(await subscription.drain()), ['y']);
  });

  it('does not use up an id by failing, or on another subscription', async () => {
    const { topic, subscription } = await fixture.queue();
    const snapshot = `${topic.project}/snapshots/missing`;

    await refused(seek(subscription, 'undo', { snapshot }), 'NOT_FOUND', snapshot);

    assert.equal(await seek(await topic.subscribe(), 'undo', LONG_AGO), true);
    assert.equal(await seek(subscription, 'undo', LONG_AGO), true);
  });

  it('needs an id of 1 to 253 bytes', async () => {
    const { subscription } = await fixture.queue();

    await refused(seek(subscription, '', LONG_AGO), 'INVALID_ARGUMENT', 'id');
    await refused(seek(subscription, 'i'.repeat(254), LONG_AGO), 'INVALID_ARGUMENT', 'id');
    assert.equal(await seek(subscription, 'i'.repeat(253), LONG_AGO), true);
  });
});
