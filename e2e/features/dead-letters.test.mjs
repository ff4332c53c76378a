import assert from 'node:assert/strict';
import { it } from 'node:test';

import { numbered, refused, texts, toMillis } from '../broker/fixture.mjs';
import { ack, itWithEachClient, nack } from './clients/app.mjs';
import { describeOnOneAndThree } from './fixture.mjs';
import {
  consume,
  deadLetterQueue,
  failRepeatedly,
  figuresReach,
  nothingComes,
} from './messages.mjs';

const SOURCE = 'CloudPubSubDeadLetterSource';

const attempts = (deliveries) => deliveries.map(({ deliveryAttempt }) => deliveryAttempt);

describeOnOneAndThree('a dead-letter policy', (brokers) => {
  async function queueWithDeadLetters(maxDeliveryAttempts, fields) {
    const dead = await deadLetterQueue(brokers, maxDeliveryAttempts);
    const { deadLetterPolicy } = dead;
    return { ...dead, ...(await brokers.queue({ deadLetterPolicy, ...fields })) };
  }

  itWithEachClient(brokers, 'counts attempts, and forwards after the last', async (app) => {
    const { deadLetters, deadLetterPolicy } = await deadLetterQueue(brokers);
    const { topic, subscription } = await app.queue({ deadLetterPolicy });
    const failing = await app.subscribe(subscription, nack);
    const inspector = await app.subscribe(deadLetters, ack);

    await app.publish(topic, [{ data: 'poison', attributes: { kind: 'order' } }]);

    const [{ data, attributes }] = await inspector.receive(1);
    assert.deepEqual([data, attributes.kind], ['poison', 'order']);
    assert.equal(attributes[`${SOURCE}DeliveryCount`], '5');
    await figuresReach(subscription, { messages: 0, acked: 0, deadLettered: 1 });
    assert.deepEqual(attempts(failing.messages), [1, 2, 3, 4, 5]);
  });

  it('forwards a new message that names its source', async () => {
    const { topic, subscription, deadLetters } = await queueWithDeadLetters(7);
    const attributes = { kind: 'order', [`${SOURCE}DeliveryCount`]: 'from an earlier time' };
    await topic.publish([{ data: 'poison', orderingKey: 'k', attributes }]);

    const [{ message: original }] = await failRepeatedly(subscription, 7);

    const [{ message }] = await deadLetters.pull(1);
    const { [`${SOURCE}TopicPublishTime`]: published, ...others } = message.attributes;
    const [, project, , id] = subscription.name.split('/');
    assert.deepEqual(others, {
      kind: 'order',
      [`${SOURCE}DeliveryCount`]: '7',
      [`${SOURCE}Subscription`]: id,
      [`${SOURCE}SubscriptionProject`]: project,
    });
    const { seconds, nanos = 0 } = original.publishTime;
    const expected = new Date(seconds * 1000 + Math.floor(nanos / 1e6));
    assert.equal(published, expected.toISOString().replace('Z', '+00:00'));
    assert.deepEqual([String(message.data), message.orderingKey], ['poison', 'k']);
    assert.ok(toMillis(message.publishTime) > toMillis(original.publishTime));
  });

  it('forwards when the last lease expires, with nobody pulling', async () => {
    const { topic, subscription, deadLetters } = await queueWithDeadLetters();
    await topic.publish(['poison']);
    await failRepeatedly(subscription, 4);

    await subscription.setDeadline(await subscription.pull(1), 1);

    assert.deepEqual(texts(await deadLetters.pull(1)), ['poison']);
    await figuresReach(subscription, { messages: 0, deadLettered: 1 });
  });

  it('forwards without waiting out a last backoff', async () => {
    const { topic, subscription, deadLetters } = await queueWithDeadLetters();
    await topic.publish(['poison']);
    await failRepeatedly(subscription, 4);
    const last = await subscription.pull(1);
    const retryPolicy = { minimumBackoff: { seconds: 600 } };
    await subscription.update(['retry_policy'], { retryPolicy });

    await subscription.setDeadline(last, 0);

    assert.deepEqual(texts(await deadLetters.pull(1)), ['poison']);
  });

  it('forwards nothing that is acked at its last attempt', async () => {
    const { topic, subscription, deadLetters } = await queueWithDeadLetters();
    await topic.publish(['x']);
    await failRepeatedly(subscription, 4);

    await subscription.ack(await subscription.pull(1));

    await figuresReach(subscription, { messages: 0, acked: 1, deadLettered: 0 });
    await nothingComes(deadLetters);
  });

  for (const enableExactlyOnceDelivery of [false, true]) {
    const mode = enableExactlyOnceDelivery ? 'with' : 'without';
    it(`forwards each of many messages once, ${mode} exactly-once`, async () => {
      const fields = { enableExactlyOnceDelivery, ackDeadlineSeconds: 600 };
      const { topic, subscription, deadLetters } = await queueWithDeadLetters(5, fields);
      await topic.publishEach(numbered(60).map((data) => ({ data, orderingKey: data })));

      for (let attempt = 1; attempt <= 5; attempt++) {
        const received = await subscription.pull(60);
        assert.deepEqual(attempts(received), Array(60).fill(attempt));
        await subscription.setDeadline(received, 0);
      }

      await figuresReach(subscription, { messages: 0, deadLettered: 60 });
      assert.deepEqual(await consume(deadLetters, 60), numbered(60));
    });
  }

  it('forwards a message that is at the limits of size and attributes', async () => {
    const { topic, subscription, deadLetters } = await queueWithDeadLetters();
    const attributes = Object.fromEntries(numbered(100).map((key) => [key, '']));
    await topic.publish([{ data: Buffer.alloc(9_998_700), attributes }]);

    await failRepeatedly(subscription, 5);

    const [{ message }] = await deadLetters.pull(1);
    assert.equal(message.data.length, 9_998_700);
    assert.equal(Object.keys(message.attributes).length, 104);
  });

  it('keeps a message while its topic is missing, and forwards to a new one', async () => {
    const { topic, subscription, deadTopic } = await queueWithDeadLetters();
    await topic.publish(['poison']);
    await deadTopic.delete();

    assert.deepEqual(attempts(await failRepeatedly(subscription, 6)), [1, 2, 3, 4, 5, 6]);
    const held = await subscription.pull(1);
    await subscription.setDeadline(held, 600);
    await figuresReach(subscription, { messages: 1, missingDeadLetterTopic: deadTopic.name });

    await brokers.topic({ name: deadTopic.name });
    const deadLetters = await deadTopic.subscribe();
    await figuresReach(subscription, { missingDeadLetterTopic: '' });
    await subscription.setDeadline(held, 0);

    assert.deepEqual(texts(await deadLetters.pull(1)), ['poison']);
    await figuresReach(subscription, { messages: 0, deadLettered: 1 });
  });

  it('is removed by an update', async () => {
    const { topic, subscription, deadLetters } = await queueWithDeadLetters();
    await topic.publish(['x']);
    await failRepeatedly(subscription, 4);

    await subscription.update(['dead_letter_policy']);

    assert.deepEqual(attempts(await failRepeatedly(subscription, 3)), Array(3).fill(undefined));
    await nothingComes(deadLetters);
  });

  it('needs another topic that exists, and 5 to 100 attempts', async () => {
    const { topic, subscription, deadTopic } = await queueWithDeadLetters(0);
    const policy = (deadLetterTopic, maxDeliveryAttempts) => ({
      deadLetterPolicy: { deadLetterTopic, maxDeliveryAttempts },
    });
    const missing = `${topic.name}-missing`;

    assert.equal((await subscription.get()).deadLetterPolicy.maxDeliveryAttempts, 5);
    await topic.subscribe(policy(deadTopic.name, 100));
    for (const count of [4, 101]) {
      const creating = topic.subscribe(policy(deadTopic.name, count));
      await refused(creating, 'INVALID_ARGUMENT', 'max_delivery_attempts');
    }
    await refused(topic.subscribe(policy(topic.name)), 'INVALID_ARGUMENT', 'dead_letter_topic');
    await refused(topic.subscribe(policy(missing)), 'NOT_FOUND', missing);
    const updating = subscription.update(['dead_letter_policy'], policy(missing));
    await refused(updating, 'NOT_FOUND', missing);
  });
});
