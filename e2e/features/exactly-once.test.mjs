import assert from 'node:assert/strict';
import { it } from 'node:test';

import grpc from '@grpc/grpc-js';

import { ackIds, numbered, refused, texts } from '../broker/fixture.mjs';
import { waitFor } from '../support/wait.mjs';
import { INVALID, UNORDERED, failsAsStale, failsFor } from './ack-failures.mjs';
import { ack, itWithEachClient, itWithNodeClients } from './clients/app.mjs';
import { describeOnOneAndThree } from './fixture.mjs';
import { figuresReach, keyed, nothingComes, run, sequence } from './messages.mjs';

const ONCE = { enableExactlyOnceDelivery: true };
const ONCE_IN_ORDER = { ...ONCE, enableMessageOrdering: true };

/** Waits until a stream has confirmed `count` ids, and gives the lists that are not empty. */
function confirmed(stream, kind, count) {
  const check = () => {
    const lists = {};
    for (const [list, ids] of stream.responses.flatMap((r) => Object.entries(r[kind] ?? {}))) {
      if (ids.length > 0) (lists[list] ??= []).push(...ids);
    }
    return Object.values(lists).flat().length >= count && lists;
  };
  return waitFor(`${count} ids in ${kind}`, check, { intervalMs: 10 });
}

/** Ends the lease of a message that a client holds, behind that client's back. */
async function redeliver(subscription, subscriber) {
  const count = subscriber.messages.length;
  await subscription.setDeadline([subscriber.messages.at(-1)], 0);
  return (await subscriber.receive(count + 1)).slice(-2);
}

describeOnOneAndThree('exactly-once delivery', (brokers) => {
  itWithEachClient(brokers, 'confirms each ack, and delivers nothing twice', async (app) => {
    const { topic, subscription } = await app.queue(ONCE);
    const acks = [];
    const subscriber = await app.subscribe(subscription, (message) => acks.push(message.ack()));

    await app.publish(topic, numbered(200));

    await subscriber.receive(200);
    assert.deepEqual(await Promise.all(acks), Array(200).fill('SUCCESS'));
    await figuresReach(subscription, { messages: 0, acked: 200 });
    assert.deepEqual(subscriber.texts.sort(), numbered(200));
  });

  itWithEachClient(brokers, 'confirms a nack, and delivers under a new ack id', async (app) => {
    const { topic, subscription } = await app.queue(ONCE);
    await app.publish(topic, ['x']);
    const subscriber = await app.subscribe(subscription);
    const [first] = await subscriber.receive(1);

    assert.equal(await first.nack(), 'SUCCESS');

    const [, second] = await subscriber.receive(2);
    assert.equal(second.id, first.id);
    assert.notEqual(second.ackId, first.ackId);
    assert.equal(await second.ack(), 'SUCCESS');
  });

  itWithNodeClients(brokers, "fails an earlier delivery's ack as invalid", async (app) => {
    const { topic, subscription } = await app.queue(ONCE);
    await app.publish(topic, ['x']);
    const subscriber = await app.subscribe(subscription);
    await subscriber.receive(1);
    const [stale, fresh] = await redeliver(subscription, subscriber);

    assert.equal(await stale.ack(), 'INVALID_ACK_ID');

    assert.equal(await fresh.ack(), 'SUCCESS');
    await figuresReach(subscription, { messages: 0, acked: 1 });
  });

  itWithNodeClients(brokers, 'is switched on and off under an open subscriber', async (app) => {
    const { topic, subscription } = await app.queue();
    const subscriber = await app.subscribe(subscription);

    for (const enabled of [false, true, false]) {
      await app.update(subscription, { enableExactlyOnceDelivery: enabled });
      const count = subscriber.messages.length;
      await app.publish(topic, ['x']);
      await subscriber.receive(count + 1);
      const [stale, fresh] = await redeliver(subscription, subscriber);

      assert.equal(await stale.ack(), enabled ? 'INVALID_ACK_ID' : 'SUCCESS');
      assert.equal(await fresh.ack(), 'SUCCESS');
      await figuresReach(subscription, { messages: 0, acked: count / 2 + 1 });
    }
  });

  // Python's trailers have no room for 300 failures. It gives the unlisted ids the call's code.
  for (const count of [1, 300]) {
    itWithEachClient(brokers, `fails an Acknowledge with ${count} stale ids`, async (app) => {
      const { topic, subscription } = await app.queue(ONCE);
      await topic.publish(numbered(count));
      const stale = await subscription.pull(count);
      await subscription.setDeadline(stale, 0);

      const { code, reason, failures } = await app.acknowledge(subscription, ackIds(stale));

      assert.deepEqual(
        [code, reason],
        [grpc.status.INVALID_ARGUMENT, 'EXACTLY_ONCE_ACKID_FAILURE'],
      );
      const listed = ackIds(stale).filter((id) => id in failures);
      assert.deepEqual(failures, Object.fromEntries(listed.map((id) => [id, INVALID])));
      const least = app.client === 'Python' ? Math.min(count, 50) : count;
      assert.ok(listed.length >= least, `only ${listed.length} ids are listed`);

      await app.update(subscription, { enableExactlyOnceDelivery: false });
      assert.equal(await app.acknowledge(subscription, ackIds(stale)), null);
      await figuresReach(subscription, { messages: 0, acked: count });
    });
  }

  itWithEachClient(brokers, 'works together with ordering', async (app) => {
    const { topic, subscription } = await app.queue(ONCE_IN_ORDER);
    const acks = [];
    const subscriber = await app.subscribe(subscription, (message) => acks.push(ack(message)));

    await app.publish(topic, keyed('k', 0, 30));

    await subscriber.receive(30);
    assert.deepEqual(await Promise.all(acks), Array(30).fill('SUCCESS'));
    await figuresReach(subscription, { messages: 0, acked: 30 });
    assert.deepEqual(subscriber.texts, run('k', 0, 30));
  });

  it('has a default ack deadline of 60 s, and does not go with push', async () => {
    const { topic, subscription } = await brokers.queue(ONCE);
    const pushConfig = { pushEndpoint: 'https://push.invalid/' };

    assert.equal((await subscription.get()).ackDeadlineSeconds, 60);
    await refused(topic.subscribe({ ...ONCE, pushConfig }), 'INVALID_ARGUMENT', 'exactly');
    const switching = subscription.call('ModifyPushConfig', { pushConfig });
    await refused(switching, 'INVALID_ARGUMENT', 'exactly');
  });

  it('applies the good ids of a call, and lists every bad one', async () => {
    const { topic, subscription } = await brokers.queue(ONCE);
    await topic.publishEach(numbered(8));
    const received = await subscription.pull(8);
    const stale = received.slice(0, 4);
    await subscription.setDeadline(stale, 0);
    const failures = Object.fromEntries(ackIds(stale).map((id) => [id, INVALID]));

    await failsFor(subscription.setDeadline(received, 600), 'INVALID_ARGUMENT', failures);
    await failsFor(subscription.ack(received), 'INVALID_ARGUMENT', failures);

    await figuresReach(subscription, { messages: 4, acked: 4 });
    assert.deepEqual(texts(await subscription.pull(4)), texts(stale));
  });

  it('refuses an id past its deadline, though nothing was delivered since', async () => {
    const { topic, subscription } = await brokers.queue(ONCE);
    await topic.publish(['x']);
    const [received] = await subscription.pull(1);
    await figuresReach(subscription, { leasedMessages: 1 });

    await subscription.setDeadline([received], 1);

    await figuresReach(subscription, { leasedMessages: 0 });
    await failsAsStale(subscription.setDeadline([received], 60), received);
    await failsAsStale(subscription.ack([received]), received);
    assert.deepEqual(texts(await subscription.pull(1)), ['x']);
  });

  it('takes a repeated ack, but no modack after it and no earlier id', async () => {
    const { topic, subscription } = await brokers.queue(ONCE);
    await topic.publish(['x']);
    const [earlier] = await subscription.pull(1);
    await subscription.setDeadline([earlier], 0);
    const [received] = await subscription.pull(1);
    await subscription.ack([received]);

    await subscription.ack([received]);

    await failsAsStale(subscription.setDeadline([received], 60), received);
    await failsAsStale(subscription.setDeadline([received], 0), received);
    await failsAsStale(subscription.ack([earlier]), earlier);
    await nothingComes(subscription);
  });

  it('refuses the ids from before a seek', async () => {
    const { topic, subscription } = await brokers.queue(ONCE);
    await topic.publish(['x']);
    const [received] = await subscription.pull(1);

    await subscription.seek({ time: { seconds: 1 } });

    await failsAsStale(subscription.ack([received]), received);
    await subscription.ack(await subscription.pull(1));
  });

  it('asks for an ack again that is ahead of its key, but sorts those of one call', async () => {
    const { topic, subscription } = await brokers.queue(ONCE_IN_ORDER);
    await topic.publish(keyed('k', 0, 4));
    const received = await subscription.pull(4);
    const [first, , third] = received;

    await failsFor(subscription.ack([first, third]), 'ABORTED', { [third.ackId]: UNORDERED });
    await figuresReach(subscription, { messages: 3, acked: 1 });
    await subscription.ack(received.slice(1).reverse());

    await figuresReach(subscription, { messages: 0, acked: 4 });
  });

  it('confirms on the stream the acks and modacks that were sent on it', async () => {
    const { topic, subscription } = await brokers.queue(ONCE_IN_ORDER);
    await topic.publish(keyed('k', 0, 3));
    const stream = subscription.stream();
    const [stale] = await stream.receive(3);
    await subscription.setDeadline([stale], 0);
    const fresh = (await stream.receive(6)).slice(3);
    const [first, , third] = ackIds(fresh);

    stream.call.write({
      modifyDeadlineAckIds: [first, stale.ackId],
      modifyDeadlineSeconds: [60, 60],
    });
    assert.deepEqual(await confirmed(stream, 'modifyAckDeadlineConfirmation', 2), {
      ackIds: [first],
      invalidAckIds: [stale.ackId],
    });
    stream.call.write({ ackIds: [first, third, stale.ackId] });
    assert.deepEqual(await confirmed(stream, 'acknowledgeConfirmation', 3), {
      ackIds: [first],
      invalidAckIds: [stale.ackId],
      unorderedAckIds: [third],
    });

    assert.deepEqual(sequence(fresh), run('k', 0, 3));
    const properties = { exactlyOnceDeliveryEnabled: true, messageOrderingEnabled: true };
    for (const each of stream.responses) assert.deepEqual(each.subscriptionProperties, properties);
  });

  it('sends no confirmation while it is off', async () => {
    const { topic, subscription } = await brokers.queue();
    await topic.publish(['acked']);
    const stream = subscription.stream({ maxOutstandingMessages: 1 });
    stream.call.write({ ackIds: ackIds(await stream.receive(1)) });
    await figuresReach(subscription, { acked: 1 });

    await topic.publish(['later']);

    await stream.receive(2);
    assert.ok(stream.responses.every((each) => !each.acknowledgeConfirmation));
  });
});
