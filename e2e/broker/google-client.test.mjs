import assert from 'node:assert/strict';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { describe, it } from 'node:test';

import { PubSub } from '@google-cloud/pubsub';

import { waitFor } from '../support/wait.mjs';
import { Fixture, Subscription, numbered } from './fixture.mjs';

describe("Google's Node client", () => {
  const fixture = Fixture.forSuite();

  /** A client with its own project, which holds one topic and one subscription. */
  async function connect(t) {
    assert.equal(process.env.METADATA_SERVER_DETECTION, 'none', 'run this under isolated.sh');
    process.env.PUBSUB_EMULATOR_HOST = fixture.broker.address;
    const pubsub = new PubSub({ projectId: `p-${randomUUID()}` });
    const [topic] = await pubsub.createTopic('orders');
    const [subscription] = await topic.createSubscription('billing');
    t.after(async () => {
      await subscription.close();
      await pubsub.close();
    });
    const backlogReaches = (count) =>
      new Subscription(fixture, subscription.name).backlogReaches(count);
    return { pubsub, topic, subscription, backlogReaches };
  }

  const publishAll = (topic, texts) =>
    Promise.all(texts.map((text) => topic.publishMessage({ data: Buffer.from(text) })));

  /** Acks all that comes, and keeps it in the array that it returns. */
  function consume(subscription) {
    const messages = [];
    subscription.on('message', (message) => {
      messages.push(message);
      message.ack();
    });
    return messages;
  }

  const sorted = (messages) => messages.map(({ data }) => String(data)).sort();

  it('manages topics, subscriptions and snapshots', async (t) => {
    const { pubsub, topic, subscription } = await connect(t);
    const names = ([resources]) => resources.map(({ name }) => name);

    await topic.setMetadata({ labels: { team: 'shop' } });
    await subscription.setMetadata({ ackDeadlineSeconds: 30, messageRetentionDuration: 3600 });
    await subscription.modifyPushConfig({});
    const [snapshot] = await subscription.createSnapshot('before');
    const [second] = await pubsub.topic('returns').get({ autoCreate: true });

    assert.deepEqual((await topic.getMetadata())[0].labels, { team: 'shop' });
    const [metadata] = await subscription.getMetadata();
    assert.equal(metadata.ackDeadlineSeconds, 30);
    assert.equal(metadata.messageRetentionDuration.seconds, '3600');
    const [firstPage, next] = await pubsub.getTopics({ pageSize: 1, autoPaginate: false });
    assert.deepEqual(names([firstPage]), [topic.name]);
    assert.deepEqual(names(await pubsub.getTopics(next)), [second.name]);
    assert.deepEqual(names(await topic.getSubscriptions()), [subscription.name]);
    assert.deepEqual(names(await pubsub.getSnapshots()), [snapshot.name]);
    await assert.rejects(pubsub.createTopic('orders'), /ALREADY_EXISTS/);

    await snapshot.delete();
    await subscription.delete();
    await topic.delete();
    assert.deepEqual([await topic.exists(), await subscription.exists()], [[false], [false]]);
  });

  it('receives each of 10,000 messages once', async (t) => {
    const { topic, subscription, backlogReaches } = await connect(t);
    const messages = consume(subscription);

    const ids = await publishAll(topic, numbered(10_000));

    await waitFor('every message', () => messages.length >= 10_000);
    await backlogReaches(0);
    assert.deepEqual(sorted(messages), numbered(10_000));
    assert.deepEqual(messages.map(({ id }) => id).sort(), ids.sort());
  });

  it('gets a large message again after a nack', async (t) => {
    const { topic, subscription } = await connect(t);
    const sent = { data: randomBytes(9_900_000), attributes: { kind: 'größe' } };
    await topic.publishMessage(sent);
    const messages = [];

    subscription.on('message', (each) => (messages.push(each) === 1 ? each.nack() : each.ack()));

    const again = await waitFor('the redelivery', () => messages[1]);
    assert.equal(again.id, messages[0].id);
    assert.ok(again.data.equals(sent.data));
    assert.deepEqual(again.attributes, sent.attributes);
  });

  it('replays a snapshot on its open streams', async (t) => {
    const { topic, subscription, backlogReaches } = await connect(t);
    const messages = consume(subscription);
    await subscription.createSnapshot('before');
    await publishAll(topic, numbered(100));
    await waitFor('every message', () => messages.length >= 100);
    await backlogReaches(0);

    await subscription.seek('before');

    await waitFor('the replay', () => messages.length >= 200);
    assert.deepEqual(sorted(messages.slice(100)), numbered(100));
  });

  it('is told when its subscription is deleted', async (t) => {
    const { pubsub, topic, subscription } = await connect(t);
    const messages = consume(subscription);
    await publishAll(topic, ['x']);
    await waitFor('the message', () => messages[0]);

    const failure = once(subscription, 'error');
    await pubsub.subscription('billing').delete();

    assert.match((await failure)[0].message, /does not exist/);
  });

  for (const signal of ['SIGTERM', 'SIGKILL']) {
    it(`goes on publishing and receiving after ${signal}`, async (t) => {
      const { topic, subscription } = await connect(t);
      const messages = consume(subscription);
      const errors = [];
      subscription.on('error', (error) => errors.push(error));
      await publishAll(topic, ['before']);
      await waitFor('the first message', () => messages[0]);

      await fixture.broker.stop(signal);
      await Promise.all([publishAll(topic, ['during']), fixture.start()]);

      await waitFor('the second message', () => sorted(messages).includes('during'));
      assert.deepEqual(errors, []);
    });
  }
});
