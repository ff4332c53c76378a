import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:http2';
import { describe, it } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

import { Api } from './api.mjs';
import { Fixture, ackIds, numbered, refused, texts } from './fixture.mjs';

describe('Pull and leases', { concurrency: true }, () => {
  const fixture = Fixture.forSuite();

  /** A subscription that has delivered its one message, and waits ten minutes for the ack. */
  async function leased() {
    const { topic, subscription } = await fixture.queue({ ackDeadlineSeconds: 600 });
    await topic.publish(['x']);
    return { topic, subscription, received: await subscription.pull(1) };
  }

  it('keeps few large publishes in memory for their small stragglers', async () => {
    const { topic, subscription } = await fixture.queue({ ackDeadlineSeconds: 600 });
    const stragglers = [];
    for (const text of numbered(40)) {
      await topic.publish([text, { data: Buffer.alloc(1_000_000) }]);
      const [small, large] = await subscription.pull(2);
      stragglers.push(small);
      await subscription.ack([large]);
    }
    await subscription.call('ModifyAckDeadline', { ackIds: ackIds(stragglers) });

    const first = (await subscription.call('Pull', { maxMessages: 1000 })).receivedMessages;
    assert.equal(first.length, Math.ceil(2 ** 24 / 1_000_000));
    assert.deepEqual(texts([...first, ...(await subscription.drain())]), numbered(40));
  });

  it('gives at most max_messages, and at most 1,000', async () => {
    const { topic, subscription } = await fixture.queue();
    await Promise.all([topic.publish(numbered(1000, 'a')), topic.publish(numbered(1000, 'b'))]);

    for (const [maxMessages, limit] of [
      [3, 3],
      [2 ** 31 - 1, 1000],
    ]) {
      const { length } = (await subscription.call('Pull', { maxMessages })).receivedMessages;
      assert.ok(length >= 1 && length <= limit, `${length} came for ${maxMessages}`);
    }
    await refused(subscription.call('Pull'), 'INVALID_ARGUMENT', 'max_messages is 0');
  });

  it("fits its responses into gRPC's default limit of 4 MiB", async (t) => {
    const { topic, subscription } = await fixture.queue({ ackDeadlineSeconds: 600 });
    const api = new Api(fixture.broker.address, { 'grpc.max_receive_message_length': 4 << 20 });
    t.after(() => api.close());
    const data = Buffer.alloc(1_400_000);
    await Promise.all(numbered(4).map(() => topic.publish(Array(4).fill({ data }))));
    const request = { subscription: subscription.name };

    const { receivedMessages } = await api.call('Pull', { ...request, maxMessages: 100 });
    const stream = api.stream('StreamingPull', { ...request, streamAckDeadlineSeconds: 600 });

    assert.ok(receivedMessages.length > 0);
    await stream.receive(16 - receivedMessages.length);
  });

  it('waits for a message', async () => {
    const { topic, subscription } = await fixture.queue();

    const pulling = subscription.call('Pull', { maxMessages: 10 });
    assert.deepEqual(await subscription.pullNow(), []);
    await topic.publish(['x']);

    assert.deepEqual(texts((await pulling).receivedMessages), ['x']);
  });

  it("ends empty and OK before the call's deadline", async () => {
    const { subscription } = await fixture.queue();

    const response = await subscription.call('Pull', { maxMessages: 1 }, { timeoutMs: 3000 });

    assert.deepEqual(response.receivedMessages, []);
  });

  it('ends empty and OK after 20 s, however long the deadline', async () => {
    const { subscription } = await fixture.queue();
    const start = performance.now();

    const response = await subscription.call('Pull', { maxMessages: 1 }, { timeoutMs: 600_000 });

    const seconds = (performance.now() - start) / 1000;
    assert.deepEqual(response.receivedMessages, []);
    assert.ok(seconds > 19.9 && seconds < 60, `it waited ${seconds} s`);
  });

  it('leases nothing to a call that was cancelled', async () => {
    const { topic, subscription } = await fixture.queue({ ackDeadlineSeconds: 600 });
    const caller = new AbortController();
    const pulling = subscription.call('Pull', { maxMessages: 1 }, { signal: caller.signal });
    await subscription.pullNow();

    caller.abort();
    await refused(pulling, 'CANCELLED', '');
    await subscription.pullNow();
    await topic.publish(['x']);

    assert.deepEqual(texts(await subscription.pull(1)), ['x']);
  });

  it("keeps a connection that pings more often than gRPC's default allows", async (t) => {
    const connection = connect(`http://${fixture.broker.address}`);
    t.after(() => connection.destroy());
    await once(connection, 'remoteSettings');
    const farewells = [];
    connection.on('goaway', (_code, _stream, reason) => farewells.push(String(reason)));
    const ping = promisify(connection.ping.bind(connection));

    // By default gRPC hangs up at the fourth.
    for (const pauseMs of [0, 6000, 6000, 6000, 0]) {
      await sleep(pauseMs);
      await ping();
    }

    assert.deepEqual(farewells, []);
  });

  it('stops waiting when its subscription is deleted', async () => {
    const { subscription } = await fixture.queue();

    const pulling = refused(subscription.pull(1), 'NOT_FOUND', subscription.name);
    await subscription.pullNow();
    await subscription.delete();

    await pulling;
  });

  it('gives each message to one of many callers', async () => {
    const { topic, subscription } = await fixture.queue({ ackDeadlineSeconds: 600 });

    const pulls = Promise.all(numbered(20).map(() => subscription.pull(10)));
    await topic.publishEach(numbered(200));

    assert.deepEqual(texts((await pulls).flat()), numbered(200));
    assert.deepEqual(await subscription.pullNow(), []);
  });

  it("redelivers when the subscription's deadline ends, unless acked or extended", async () => {
    const { topic, subscription } = await fixture.queue();
    await topic.publish(numbered(3));
    const start = performance.now();
    const [acked, extended, left] = await subscription.pull(3);

    await subscription.ack([acked]);
    await subscription.setDeadline([extended], 600);

    const [again] = await subscription.pull(1);
    assert.ok(performance.now() - start >= 9900, 'the lease ended early');
    assert.deepEqual(again.message, left.message);
    assert.deepEqual(await subscription.pullNow(), []);
  });

  for (const seconds of [0, 1]) {
    it(`redelivers when a lease is shortened to ${seconds} s`, async () => {
      const { subscription, received } = await leased();
      const start = performance.now();

      await subscription.setDeadline(received, seconds);

      assert.deepEqual((await subscription.pull(1))[0].message, received[0].message);
      assert.ok(performance.now() - start >= seconds * 990, 'the lease ended early');
    });
  }

  it('uses a changed deadline for later leases', async () => {
    const { topic, subscription } = await fixture.queue({ ackDeadlineSeconds: 600 });
    await subscription.update(['ack_deadline_seconds'], { ackDeadlineSeconds: 10 });
    await topic.publish(['x']);

    assert.deepEqual(texts(await subscription.pull(2)), ['x', 'x']);
  });

  it("ignores a nack with an earlier delivery's id, but honours its ack", async () => {
    const { subscription, received } = await leased();
    await subscription.setDeadline(received, 0);
    await subscription.pull(1);

    await subscription.setDeadline(received, 0);
    assert.deepEqual(await subscription.pullNow(), []);

    await subscription.ack(received);
    await subscription.backlogReaches(0);
  });

  it('takes a repeated ack, and a nack after the ack', async () => {
    const { topic, subscription, received } = await leased();

    await subscription.ack([...received, ...received]);
    await subscription.ack(received);
    await subscription.setDeadline(received, 0);

    await topic.publish(['y', 'z']);
    await subscription.backlogReaches(2);
    assert.deepEqual(texts(await subscription.drain()), ['y', 'z']);
  });

  it('keeps the messages between scattered acks', async () => {
    const { topic, subscription } = await fixture.queue({ ackDeadlineSeconds: 600 });
    await Promise.all(numbered(9).map((prefix) => topic.publish(numbered(300, prefix))));
    const received = await subscription.pull(2700);
    const kept = received.filter((_, i) => i % 7 === 3);

    await subscription.ack(received.filter((_, i) => i % 7 !== 3).reverse());
    await subscription.setDeadline(received, 0);

    assert.deepEqual(texts(await subscription.drain()), texts(kept));
  });

  it('gives short, URL-safe ack ids that start with a letter', async () => {
    const { received } = await leased();

    assert.match(received[0].ackId, /^[A-Za-z][\w-]{0,47}$/);
  });

  it('lets no ack id work on another subscription, or on a later one of its name', async () => {
    const { topic, subscription: original } = await fixture.queue();
    const sibling = await topic.subscribe();
    await topic.publish(['x']);
    const received = await original.pull(1);
    await original.delete();
    const namesake = await topic.subscribe({ name: original.name });
    await topic.publish(['y']);

    await Promise.allSettled([sibling.ack(received), namesake.ack(received)]);

    assert.deepEqual(texts(await sibling.drain()), ['x', 'y']);
    assert.deepEqual(texts(await namesake.drain()), ['y']);
  });

  it('applies nothing of a bad ack or nack', async () => {
    const { subscription, received } = await leased();
    const malformed = [...received, { ackId: 'not an id' }];
    const tooMany = { ackIds: Array(60_000).fill(ackIds(received)[0]) };

    await refused(subscription.ack(malformed), 'INVALID_ARGUMENT', 'not an id');
    await refused(subscription.setDeadline(malformed, 0), 'INVALID_ARGUMENT', 'not an id');
    await refused(subscription.ack([]), 'INVALID_ARGUMENT', 'ack_ids');
    await refused(subscription.call('Acknowledge', tooMany), 'INVALID_ARGUMENT', '524288');
    await refused(subscription.setDeadline(received, 601), 'INVALID_ARGUMENT', 'seconds is 601');

    assert.deepEqual(await subscription.pullNow(), []);
    await subscription.setDeadline(received, 0);
    assert.deepEqual(texts(await subscription.pull(1)), ['x']);
  });
});
