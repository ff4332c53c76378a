import assert from 'node:assert/strict';
import { it } from 'node:test';

import { refused, texts } from '../broker/fixture.mjs';
import { ack, itWithEachClient } from './clients/app.mjs';
import { describeOnOneAndThree } from './fixture.mjs';
import {
  consume,
  deadLetterQueue,
  figuresReach,
  keyed,
  nothingComes,
  run,
  sequence,
} from './messages.mjs';

const ORDERED = { enableMessageOrdering: true, ackDeadlineSeconds: 600 };
const KEYS = run('key', 0, 8);

const ofKey = (key, all) => all.filter((text) => text.startsWith(`${key}-`));

describeOnOneAndThree('ordering keys', (brokers) => {
  itWithEachClient(brokers, 'keep publish order across batches', async (app) => {
    const { topic, subscription } = await app.queue(ORDERED);
    const subscriber = await app.subscribe(subscription, ack);
    const interleaved = Array.from({ length: 30 }, (_, i) => KEYS.map((k) => keyed(k, i, i + 1)));

    await app.publish(topic, interleaved.flat(2));

    await figuresReach(subscription, { messages: 0, acked: KEYS.length * 30 });
    for (const key of KEYS) assert.deepEqual(ofKey(key, subscriber.texts), run(key, 0, 30));
    assert.ok(subscriber.messages.every(({ data, orderingKey }) => data.startsWith(orderingKey)));
  });

  itWithEachClient(brokers, 'bring every later message again after a nack', async (app) => {
    const { topic, subscription } = await app.queue(ORDERED);
    await app.publish(topic, keyed('k', 0, 5));
    const subscriber = await app.subscribe(subscription);
    await figuresReach(subscription, { leasedMessages: 5 });

    for (let i = 0; i < 9; i++) {
      const message = (await subscriber.receive(i + 1))[i];
      await (i === 1 ? message.nack() : message.ack());
    }

    await figuresReach(subscription, { messages: 0, acked: 5 });
    assert.deepEqual(subscriber.texts, [...run('k', 0, 5), ...run('k', 1, 5)]);
  });

  itWithEachClient(brokers, 'stay with one subscriber while the others go on', async (app) => {
    const { topic, subscription } = await app.queue(ORDERED);
    const ackOthers = (message) => message.orderingKey !== 'stuck' && message.ack();
    const subscribers = [
      await app.subscribe(subscription, ackOthers),
      await app.subscribe(subscription, ackOthers),
    ];

    for (let i = 0; i < 6; i++) {
      await app.publish(topic, ['stuck', ...KEYS].map((key) => keyed(key, i, i + 1)).flat());
    }

    await figuresReach(subscription, { messages: 6, leasedMessages: 6, acked: KEYS.length * 6 });
    const holders = subscribers.filter((each) => ofKey('stuck', each.texts).length > 0);
    assert.equal(holders.length, 1);
    assert.equal(ofKey('stuck', holders[0].texts)[0], 'stuck-0');
  });

  it('have one batch each out with Pull', async () => {
    const { topic, subscription } = await brokers.queue(ORDERED);
    await topic.publish(keyed('k', 0, 5));
    const batch = await subscription.pull(2);
    await topic.publish(keyed('other', 0, 1));
    await topic.publish(['no key']);

    assert.deepEqual(texts(await subscription.pull(2)), ['no key', 'other-0']);
    await subscription.ack([batch[0]]);
    await nothingComes(subscription);
    await subscription.ack([batch[1]]);

    assert.deepEqual(sequence([...batch, ...(await subscription.pull(3))]), run('k', 0, 5));
  });

  it('bring acked messages again when an earlier lease expires', async () => {
    const { topic, subscription } = await brokers.queue(ORDERED);
    await topic.publish(keyed('k', 0, 4));
    const [first, second, ...later] = await subscription.pull(4);
    await subscription.ack([first, ...later]);
    await figuresReach(subscription, { messages: 3, acked: 1 });

    await subscription.setDeadline([second], 1);

    assert.deepEqual(sequence(await subscription.pull(3)), run('k', 1, 4));
  });

  it('let early acks take effect with the ack that they waited for', async () => {
    const { topic, subscription } = await brokers.queue(ORDERED);
    await topic.publish(keyed('k', 0, 4));
    const received = await subscription.pull(4);

    for (const each of received.reverse()) await subscription.ack([each]);

    await figuresReach(subscription, { messages: 0, leasedMessages: 0, acked: 4 });
  });

  it("wait for a closed stream's leases to end", async () => {
    const { topic, subscription } = await brokers.queue(ORDERED);
    await topic.publish(keyed('k', 0, 1));
    const closed = subscription.stream();
    const held = await closed.receive(1);
    closed.call.end();
    await closed.ended();
    const other = subscription.stream();

    await topic.publish(keyed('k', 1, 3));
    await topic.publish(['no key']);
    await other.receive(1);
    await figuresReach(subscription, { messages: 4, leasedMessages: 2 });
    assert.deepEqual(sequence(other.received), ['no key']);
    await subscription.ack(held);

    assert.deepEqual(sequence(await other.receive(3)), ['no key', ...run('k', 1, 3)]);
  });

  // A message that got no receipt may have been lost with the old stream, so it is sent again.
  for (const receipts of [0, 1, 2]) {
    it(`go on with a client_id that returns, after ${receipts} of 2 receipts`, async () => {
      const { topic, subscription } = await brokers.queue(ORDERED);
      await topic.publish(keyed('k', 0, 2));
      const closed = subscription.stream({ clientId: 'worker-1' });
      const held = await closed.receive(2);
      if (receipts > 0) await subscription.setDeadline(held.slice(0, receipts), 600);
      closed.call.end();
      await closed.ended();
      const stranger = subscription.stream({ clientId: 'worker-2' });
      await topic.publish(keyed('k', 2, 4));
      await nothingComes(subscription);

      const returned = subscription.stream({ clientId: 'worker-1' });

      assert.deepEqual(sequence(await returned.receive(4 - receipts)), run('k', receipts, 4));
      assert.deepEqual(stranger.received, []);
    });
  }

  it('wait out a backoff whole, and count an attempt only for what failed', async () => {
    const { deadLetterPolicy } = await deadLetterQueue(brokers);
    const retryPolicy = { minimumBackoff: { seconds: 1 } };
    const fields = { ...ORDERED, retryPolicy, deadLetterPolicy };
    const { topic, subscription } = await brokers.queue(fields);
    await topic.publish(keyed('k', 0, 2));
    const [first] = await subscription.pull(2);

    const start = performance.now();
    await subscription.setDeadline([first], 0);
    await topic.publish(keyed('k', 2, 3));
    const again = await subscription.stream().receive(3);

    assert.ok(performance.now() - start >= 900);
    assert.deepEqual(sequence(again), run('k', 0, 3));
    const attempts = again.map(({ deliveryAttempt }) => deliveryAttempt);
    assert.deepEqual(attempts, [2, 1, 1]);
  });

  it('are released when the message that blocks them is dead-lettered', async () => {
    const { deadLetters, deadLetterPolicy } = await deadLetterQueue(brokers);
    const { topic, subscription } = await brokers.queue({ ...ORDERED, deadLetterPolicy });
    await topic.publish(keyed('k', 0, 3));

    for (let attempt = 1; attempt <= 5; attempt++) {
      const received = await subscription.pull(3);
      assert.deepEqual(sequence(received), run('k', 0, 3));
      await subscription.setDeadline([received[0]], 0);
    }

    assert.deepEqual(sequence(await subscription.pull(2)), run('k', 1, 3));
    const [{ message }] = await deadLetters.pull(1);
    assert.deepEqual([String(message.data), message.orderingKey], ['k-0', 'k']);
  });

  it('are not blocked by messages that a filter leaves out', async () => {
    const { topic, subscription } = await brokers.queue({ ...ORDERED, filter: 'attributes:odd' });
    const messages = keyed('k', 0, 6);
    for (const i of [1, 3, 5]) messages[i].attributes = { odd: '' };
    await topic.publish(messages);

    const received = await subscription.stream().receive(3);

    assert.deepEqual(sequence(received), ['k-1', 'k-3', 'k-5']);
    await subscription.ack(received);
    await figuresReach(subscription, { messages: 0, acked: 3, filtered: 3 });
  });

  it('keep their order after a seek', async () => {
    const { topic, subscription } = await brokers.queue({ ...ORDERED, retainAckedMessages: true });
    for (let i = 0; i < 6; i += 2) {
      await Promise.all(KEYS.map((key) => topic.publish(keyed(key, i, i + 2))));
    }
    const stream = subscription.stream();
    const before = await stream.receive(KEYS.length * 6);
    await subscription.ack(before.filter(({ message }) => /-[012]$/.test(message.data)));

    await subscription.seek({ time: { seconds: 1 } });

    const replayed = sequence(await stream.receive(before.length * 2)).slice(before.length);
    for (const key of KEYS) assert.deepEqual(ofKey(key, replayed), run(key, 0, 6));
  });

  it('are only passed on where ordering is off, as are messages without one', async () => {
    const cases = [
      [{ ackDeadlineSeconds: 600 }, keyed('k', 0, 3)],
      [ORDERED, run('k', 0, 3)],
    ];
    for (const [fields, messages] of cases) {
      const { topic, subscription } = await brokers.queue(fields);
      await topic.publish(messages);
      const received = [];
      while (received.length < 3) received.push(...(await subscription.pull(1)));

      await subscription.ack(received.slice(1));
      await subscription.setDeadline([received[0]], 0);

      assert.deepEqual(await consume(subscription, 1), texts([received[0]]));
      await figuresReach(subscription, { messages: 0, acked: 3 });
    }
  });

  it('are announced on every stream response, and cannot be switched', async () => {
    const { topic, subscription } = await brokers.queue(ORDERED);
    await topic.publish(keyed('k', 0, 1));
    const stream = subscription.stream({ protocolVersion: 1 });
    stream.call.write({});
    await stream.receive(1);

    for (const { subscriptionProperties } of stream.responses) {
      assert.deepEqual(subscriptionProperties, { messageOrderingEnabled: true });
    }
    const switching = subscription.update(['enable_message_ordering'], ORDERED);
    await refused(switching, 'INVALID_ARGUMENT', 'enable_message_ordering');
  });
});
