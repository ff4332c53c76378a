import assert from 'node:assert/strict';
import { it } from 'node:test';

import { numbered, texts } from '../broker/fixture.mjs';
import { describeOnOneAndThree } from '../features/fixture.mjs';
import { Tidings } from './tidings.mjs';

const keyed = (orderingKey) => (data) => ({ data: Buffer.from(data), orderingKey });

describeOnOneAndThree('redrive', (brokers) => {
  const tidings = new Tidings(brokers);
  const redrive = (from, to, { flags = [], code } = {}) =>
    tidings.run(['redrive', from.name, '--to', to.name, ...flags], { code });

  it('gives back a dead letter as it was first published', async () => {
    const dead = await brokers.queue();
    const deadLetterPolicy = { deadLetterTopic: dead.topic.name };
    const { topic, subscription } = await brokers.queue({ deadLetterPolicy });
    await topic.publish([{ ...keyed('k')('poison'), attributes: { own: '1' } }]);
    for (let i = 0; i < 5; i++) await subscription.setDeadline(await subscription.pull(1), 0);
    await dead.subscription.backlogReaches(1);

    assert.match((await redrive(dead.subscription, topic)).stdout, /^republished 1 message from/);
    const [{ message, deliveryAttempt }] = await subscription.pull(1);
    assert.deepEqual(
      [String(message.data), message.orderingKey, message.attributes, deliveryAttempt],
      ['poison', 'k', { own: '1' }, 1],
    );
    await dead.subscription.backlogReaches(0);
  });

  it('keeps the order of each key, over many batches', async () => {
    const dead = await brokers.queue({ enableMessageOrdering: true });
    const { topic, subscription } = await brokers.queue({ enableMessageOrdering: true });
    for (const key of 'abc') {
      const messages = numbered(1200, key).map(keyed(key));
      await dead.topic.publish(messages.slice(0, 700));
      await dead.topic.publish(messages.slice(700));
    }
    await redrive(dead.subscription, topic, { flags: ['--limit', '5'] });
    await subscription.backlogReaches(5);
    await redrive(dead.subscription, topic);

    const received = (await subscription.drain()).map(({ message }) => message);
    for (const key of 'abc') {
      const ofKey = received.filter(({ orderingKey }) => orderingKey === key);
      assert.deepEqual(
        ofKey.map(({ data }) => String(data)),
        numbered(1200, key),
      );
    }
  });

  it('ends although every message comes straight back', async () => {
    const dead = await brokers.queue();
    const { topic, subscription } = await brokers.queue();
    const sent = numbered(3000);
    for (let at = 0; at < sent.length; at += 500)
      await dead.topic.publish(sent.slice(at, at + 500));
    const loop = tidings.shell(
      `tidings pull ${subscription.name} --follow --limit 3000 | tidings publish ${dead.topic.name}`,
    );

    assert.match((await redrive(dead.subscription, topic)).stdout, /republished 3,000 messages/);
    await loop.exits();
    assert.deepEqual(texts(await dead.subscription.drain()), sent);
  });

  it('says what another subscriber holds, and hands back what came later', async () => {
    const dead = await brokers.queue({ ackDeadlineSeconds: 600 });
    const { topic, subscription } = await brokers.queue();
    await dead.topic.publish(['held', 'free']);
    await dead.subscription.pull(1);
    const run = tidings.start(['redrive', dead.subscription.name, '--to', topic.name, '--wait=2m']);
    await subscription.backlogReaches(1);
    await dead.topic.publish(['later']);
    const top = tidings.start(['top', '-n', dead.topic.project.split('/')[1]]);
    await top.says(/^s-\S+ +2 +\S+ +\S+ +2 /m); // Both are leased.
    top.child.kill();
    run.child.kill('SIGINT');
    await run.exits(130);
    assert.deepEqual(texts(await dead.subscription.drain()), ['later']);

    const flags = ['--wait', '0s'];
    const { stderr } = await redrive(dead.subscription, topic, { flags, code: 1 });
    assert.match(stderr, /some messages are left, leased to another subscriber/);
    assert.deepEqual(texts(await subscription.drain()), ['free']);
  });

  it('does not take a tail for a subscriber', async () => {
    const dead = await brokers.queue();
    const topic = await brokers.topic();
    await dead.topic.publish(['kept']);
    const tail = tidings.start(['tail', topic.name, '--limit', '1']);
    await tail.says(/watching/);

    const { stderr } = await redrive(dead.subscription, topic, { code: 1 });
    assert.match(stderr, /no subscription in its project but a tail's/);
    const subscription = await topic.subscribe();
    await redrive(dead.subscription, topic);
    assert.deepEqual(texts(await subscription.drain()), ['kept']);
    await tail.exits();
  });

  it('keeps a message that the topic refuses, or would drop', async () => {
    const dead = await brokers.queue();
    // Without that attribute it is empty, which no topic takes.
    await dead.topic.publish([{ attributes: { CloudPubSubDeadLetterSourceDeliveryCount: '5' } }]);

    await redrive(dead.subscription, (await brokers.queue()).topic, { code: 2 });
    const unread = await redrive(dead.subscription, await brokers.topic(), { code: 1 });
    assert.match(unread.stderr, /has no subscription, so the messages would be lost/);
    await redrive(dead.subscription, dead.topic, { code: 2 });
    assert.equal((await dead.subscription.drain()).length, 1);
  });
});
