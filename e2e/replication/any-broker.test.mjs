import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { describe, it } from 'node:test';

import { PubSub } from '@google-cloud/pubsub';

import { numbered, refused, texts } from '../broker/fixture.mjs';
import { BrokerCluster } from '../support/broker-cluster.mjs';
import { waitFor } from '../support/wait.mjs';

describe('any broker serves any call', () => {
  const cluster = BrokerCluster.forSuite();
  const member = (turn) => cluster.members[turn % 3];

  /** Publishes through every broker, and so to the shards of every leader. */
  const publishEverywhere = (topic, all) =>
    Promise.all(all.map((text, turn) => member(turn).via(topic).publish([text])));

  it('a change made on one holds at once on the next', async () => {
    for (let turn = 0; turn < 12; turn++) {
      const [first, second, third] = [turn, turn + 1, turn + 2].map(member);

      const topic = await first.topic();
      const subscription = await second.via(topic).subscribe();
      await third.via(topic).publish(['x']);
      assert.deepEqual(texts(await first.via(subscription).pull(1)), ['x']);

      await subscription.update(['ack_deadline_seconds'], { ackDeadlineSeconds: 77 });
      assert.equal((await third.via(subscription).get()).ackDeadlineSeconds, 77);
      await topic.delete();
      await refused(second.via(topic).get(), 'NOT_FOUND', 'orders');
      await refused(third.via(topic).publish(['y']), 'NOT_FOUND', 'orders');
    }
  });

  it('of three that create the same name at once, one succeeds', async () => {
    const name = `projects/p-${randomUUID()}/topics/orders`;

    const results = await Promise.allSettled(cluster.members.map((each) => each.topic({ name })));

    const outcomes = results.map(({ reason }) => reason?.message.match(/[A-Z_]+/)[0] ?? 'OK');
    assert.deepEqual(outcomes.sort(), ['ALREADY_EXISTS', 'ALREADY_EXISTS', 'OK']);
  });

  it('one delivers what all have taken, another nacks it, and a third acks it', async () => {
    const { topic, subscription } = await member(0).queue({ ackDeadlineSeconds: 600 });
    const ids = (await publishEverywhere(topic, numbered(30))).flat();
    await cluster.backlogReaches(subscription, 30);

    const first = await subscription.pull(30);
    assert.deepEqual(await member(2).via(subscription).pullNow(), []);
    await member(1).via(subscription).setDeadline(first, 0);
    const second = await subscription.pull(30);
    await member(2).via(subscription).ack(second);

    assert.deepEqual(texts(second), numbered(30));
    assert.deepEqual(second.map(({ message }) => message.messageId).sort(), ids.sort());
    await cluster.backlogReaches(subscription, 0);
  });

  it('a waiting pull gets what is published on another', async () => {
    const { topic, subscription } = await member(0).queue();

    for (const turn of [1, 2]) {
      const pulling = subscription.pull(1);
      await subscription.pullNow();
      await member(turn)
        .via(topic)
        .publish([`through ${turn}`]);
      const received = await pulling;
      assert.deepEqual(texts(received), [`through ${turn}`]);
      await subscription.ack(received);
    }
  });

  it('the largest message passes between them', async () => {
    const { topic, subscription } = await member(0).queue();
    const data = Buffer.alloc(9_990_000, randomUUID());

    await topic.publish([{ data }]);

    const [{ message }] = await member(1).via(subscription).pull(1);
    assert.ok(data.equals(message.data));
  });

  it('a snapshot taken on one is sought on another', async () => {
    const { topic, subscription } = await member(0).queue();
    await publishEverywhere(topic, numbered(9));
    const snapshot = await member(1).via(subscription).snapshot();
    await subscription.ack(await subscription.pull(9));

    await member(2).via(subscription).seek({ snapshot: snapshot.name });

    assert.deepEqual(texts(await subscription.pull(9)), numbered(9));
  });

  it("a stream keeps to its limit over all shards, and another's acks make room", async () => {
    const { topic, subscription } = await member(0).queue();
    await publishEverywhere(topic, numbered(60));
    const stream = subscription.stream({ maxOutstandingMessages: 10 });

    const first = await stream.receive(10);
    await member(1).via(subscription).ack(first.slice(0, 4));
    await stream.receive(14);

    // Whatever the stream took beyond its limit would be missing here.
    const rest = await member(2).via(subscription).pull(46);
    assert.deepEqual(texts([...stream.received, ...rest]), numbered(60));
  });

  it('streams on different brokers share the messages of one publisher', async () => {
    const { topic, subscription } = await member(0).queue();
    const streams = cluster.members.map((each) => each.via(subscription).stream());
    const counts = () => streams.map(({ received }) => received.length);
    const total = () => counts().reduce((sum, count) => sum + count);
    let sent = 0;
    const publish = () => topic.publish([`m${sent++}`]);
    await waitFor(
      'every stream to get a message',
      async () => {
        await publish();
        return counts().every((count) => count > 0);
      },
      { intervalMs: 5 },
    );
    await waitFor('the first messages', () => total() === sent);
    const before = counts();

    for (let i = 0; i < 300; i++) await publish();

    await waitFor('all messages', () => total() === sent);
    const shares = counts().map((count, i) => count - before[i]);
    assert.ok(Math.min(...shares) >= 50, `of 300 messages the streams got ${shares}`);
    assert.equal(new Set(texts(streams.flatMap(({ received }) => received))).size, sent);
  });

  it("Google's Node client creates on one, publishes on another and receives on a third", async (t) => {
    assert.equal(process.env.METADATA_SERVER_DETECTION, 'none', 'run this under isolated.sh');
    const projectId = `p-${randomUUID()}`;
    const clients = cluster.members.map(
      ({ broker }) => new PubSub({ projectId, apiEndpoint: broker.address }),
    );
    const [topic] = await clients[0].createTopic('orders');
    await topic.createSubscription('billing');
    const subscription = clients[2].subscription('billing');
    t.after(async () => {
      await subscription.close();
      await Promise.all(clients.map((client) => client.close()));
    });
    const received = new Set();
    subscription.on('message', (message) => {
      received.add(String(message.data));
      message.ack();
    });

    const publisher = clients[1].topic('orders');
    const all = numbered(3000);
    await Promise.all(all.map((text) => publisher.publishMessage({ data: Buffer.from(text) })));

    await waitFor('all messages', () => received.size >= all.length);
    assert.deepEqual([...received].sort(), all);
    await cluster.backlogReaches(subscription, 0);
  });
});
