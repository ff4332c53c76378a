import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { waitFor } from '../support/wait.mjs';
import { Api } from './api.mjs';
import { Fixture, ackIds, numbered, texts } from './fixture.mjs';

/** Sends an empty request on a stream of protocol version 1, and waits for the answer. */
async function keepAlive(stream) {
  const answers = () => stream.responses.filter((each) => !each.receivedMessages.length).length;
  const before = answers();
  stream.call.write({});
  await waitFor('a keep-alive', () => answers() > before, { intervalMs: 5 });
}

describe('StreamingPull', { concurrency: true }, () => {
  const fixture = Fixture.forSuite();
  const queue = () => fixture.queue({ ackDeadlineSeconds: 600 });

  it('delivers the backlog and what follows, always with the properties', async () => {
    const { topic, subscription } = await queue();
    await topic.publish(numbered(1000, 'a'));

    const stream = subscription.stream({ protocolVersion: 1 });
    await stream.receive(1000);
    await keepAlive(stream);
    await topic.publishEach(numbered(50, 'b'));

    const expected = [...numbered(1000, 'a'), ...numbered(50, 'b')];
    assert.deepEqual(texts(await stream.receive(1050)), expected);
    assert.ok(stream.responses.every((response) => response.subscriptionProperties));
  });

  it('takes acks and nacks on the stream', async () => {
    const { topic, subscription } = await queue();
    await topic.publish(numbered(2));
    const stream = subscription.stream();
    const [acked, nacked] = await stream.receive(2);

    stream.call.write({
      ackIds: [acked.ackId],
      modifyDeadlineAckIds: [nacked.ackId],
      modifyDeadlineSeconds: [0],
    });

    assert.deepEqual((await stream.receive(3))[2].message, nacked.message);
    await subscription.backlogReaches(1);
  });

  it('takes acks in its first request', async () => {
    const { topic, subscription } = await queue();
    await topic.publish(['x']);

    subscription.stream({ ackIds: ackIds(await subscription.pull(1)) });

    await subscription.backlogReaches(0);
  });

  it('stops at max_outstanding_messages until another connection acks', async (t) => {
    const { topic, subscription } = await queue();
    const other = new Api(fixture.broker.address);
    t.after(() => other.close());
    await topic.publishEach(numbered(40));

    const stream = subscription.stream({ maxOutstandingMessages: 5 });
    const acked = (await stream.receive(5)).slice(0, 3);
    const request = { subscription: subscription.name, ackIds: ackIds([...acked, ...acked]) };
    await other.call('Acknowledge', request);
    await stream.receive(8);

    assert.equal((await subscription.drain()).length, 32);
    assert.equal(stream.received.length, 8);
  });

  it('stops at max_outstanding_bytes, but lets one larger message out', async () => {
    const { topic, subscription } = await queue();
    await topic.publishEach(Array(20).fill({ data: Buffer.alloc(1000) }));

    await subscription.stream({ maxOutstandingBytes: 2500 }).receive(3);
    const narrow = subscription.stream({ maxOutstandingBytes: 1 });
    await subscription.ack(await narrow.receive(1));
    await narrow.receive(2);

    assert.equal((await subscription.drain()).length, 15);
  });

  for (const seconds of [0, 1]) {
    it(`regains its credit when a lease ends after ${seconds} s`, async () => {
      const { topic, subscription } = await queue();
      await topic.publish(['x']);
      const stream = subscription.stream({ maxOutstandingMessages: 1 });

      await subscription.setDeadline(await stream.receive(1), seconds);

      assert.deepEqual(texts(await stream.receive(2)), ['x', 'x']);
    });
  }

  it('moves a long backlog through a narrow window, each message once', async () => {
    const { topic, subscription } = await queue();
    const batches = numbered(20).map((prefix) => numbered(100, prefix));
    await Promise.all(batches.map((batch) => topic.publish(batch)));

    const stream = subscription.stream({ maxOutstandingMessages: 7 });
    stream.call.on('data', (each) => stream.call.write({ ackIds: ackIds(each.receivedMessages) }));

    assert.deepEqual(texts(await stream.receive(2000)), batches.flat());
    await subscription.backlogReaches(0);
  });

  it("leases for the stream's deadline, which a later request can change", async () => {
    const { topic, subscription } = await queue();
    const stream = subscription.stream({ protocolVersion: 1 });
    await topic.publish(['long']);
    await stream.receive(1);

    stream.call.write({ streamAckDeadlineSeconds: 10 });
    await keepAlive(stream);
    await topic.publish(['short']);

    assert.deepEqual(texts(await stream.receive(3)), ['long', 'short', 'short']);
  });

  for (const [load, batch] of Object.entries({ 'single messages': 1, batches: 40 })) {
    it(`shares ${load} among streams`, async () => {
      const { topic, subscription } = await queue();
      const streams = numbered(4).map(() => subscription.stream({ protocolVersion: 1 }));
      await Promise.all(streams.map(keepAlive));

      for (const prefix of numbered(100)) await topic.publish(numbered(batch, prefix));

      const received = () => streams.flatMap((stream) => stream.received);
      await waitFor('every message', () => received().length >= 100 * batch);
      assert.equal(new Set(texts(received())).size, received().length);
      const shares = streams.map((stream) => stream.received.length / batch);
      assert.ok(Math.min(...shares) >= 12, `shares in percent: ${shares}`);
    });
  }

  it('serves the others while one stream is full', async () => {
    const { topic, subscription } = await queue();
    await topic.publish(['first']);
    await subscription.stream({ maxOutstandingMessages: 1, clientId: 'same' }).receive(1);

    const stream = subscription.stream({ clientId: 'same' });
    await topic.publishEach(numbered(30));

    assert.deepEqual(texts(await stream.receive(30)), numbered(30));
  });

  it('leaves the backlog to others when a client stops reading', async (t) => {
    const { topic, subscription } = await queue();
    const api = new Api(fixture.broker.address);
    t.after(() => api.close());
    const stalled = api.stream('StreamingPull', {
      subscription: subscription.name,
      streamAckDeadlineSeconds: 600,
      protocolVersion: 1,
    });
    await keepAlive(stalled);
    stalled.call.pause();

    for (let i = 0; i < 60; i++) await topic.publish([{ data: Buffer.alloc(1_000_000) }]);

    assert.equal((await subscription.pull(5)).length, 5);
  });

  it('answers keep-alives from protocol version 1, even while full', async () => {
    const { topic, subscription } = await queue();
    await topic.publish(numbered(2));
    const stream = subscription.stream({ protocolVersion: 1, maxOutstandingMessages: 1 });
    await stream.receive(1);

    await keepAlive(stream);
    await keepAlive(stream);

    assert.equal(stream.received.length, 1);
  });

  it('sends no keep-alive to version 0, and ends OK once the client half-closes', async () => {
    const { subscription } = await queue();
    const stream = subscription.stream();

    stream.call.write({});
    stream.call.write({ subscription: subscription.name });
    stream.call.end();

    assert.match(await stream.ended(), /^OK/);
    assert.deepEqual(stream.responses, []);
  });

  it('leaves its leases in force when it is cancelled', async () => {
    const { topic, subscription } = await queue();
    await topic.publish(['acked', 'nacked']);
    const stream = subscription.stream();
    const [acked, nacked] = await stream.receive(2);

    stream.call.cancel();
    await stream.ended();

    assert.deepEqual(await subscription.pullNow(), []);
    await subscription.ack([acked]);
    await subscription.backlogReaches(1);
    await subscription.setDeadline([nacked], 0);
    assert.deepEqual(texts(await subscription.pull(1)), texts([nacked]));
  });

  it('ends with NOT_FOUND when its subscription is deleted', async () => {
    const { subscription } = await queue();
    const stream = subscription.stream({ protocolVersion: 1 });
    await keepAlive(stream);

    await subscription.delete();

    assert.match(await stream.ended(), /^NOT_FOUND/);
  });

  it('ends with INVALID_ARGUMENT at a bad request', async () => {
    const { subscription } = await queue();
    const noDeadline = subscription.stream({ streamAckDeadlineSeconds: 0 });
    assert.match(await noDeadline.ended(), /^INVALID_ARGUMENT: stream_ack_deadline_seconds is 0/);

    for (const [request, words] of [
      [{ maxOutstandingMessages: 5 }, 'max_outstanding_messages'],
      [{ subscription: `${subscription.name}-2` }, 'subscription'],
      [{ modifyDeadlineSeconds: [10] }, 'modify_deadline_seconds'],
      [{ ackIds: ['not an id'] }, 'not an id'],
      [{ modifyDeadlineAckIds: ['not an id'], modifyDeadlineSeconds: [0] }, 'not an id'],
    ]) {
      const stream = subscription.stream();
      stream.call.write(request);
      assert.match(await stream.ended(), new RegExp(`^INVALID_ARGUMENT.*${words}`));
    }
  });
});
