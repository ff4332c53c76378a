// A subscription's delivery settings. No test publishes to one that pushes, so nothing is sent.

import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';

import { Stack } from './fixture.mjs';

const topicRef = { name: 'orders' };
const BILLING = 'subscription/billing';
const pushEndpoint = 'https://billing.invalid/push';
const deadLetterPolicy = { deadLetterTopicRef: { name: 'dead' } };

describe('delivery settings', { concurrency: true }, () => {
  let stack;
  before(async () => (stack = await Stack.start()));
  after(() => stack.stop());

  const billing = async (shop) => {
    await shop.reaches(BILLING, 'UpToDate');
    return shop.resource('subscription', 'billing');
  };

  it('are set, changed, and back at their defaults once removed', async () => {
    const shop = await stack.namespace();
    const fixed = { filter: 'attributes.region = "eu"', enableMessageOrdering: true };
    await shop.apply('Topic', 'dead');
    await shop.applyOrdersAndBilling(fixed);
    const plain = await billing(shop);
    assert.deepEqual({ ...plain, ...fixed }, plain);
    assert.deepEqual(plain.expirationPolicy, {}, 'it must never expire');

    await shop.patchSpec(BILLING, {
      retryPolicy: { minimumBackoff: '0.5s' },
      deadLetterPolicy,
      pushConfig: { pushEndpoint, noWrapper: { writeMetadata: true } },
    });
    const pushing = await billing(shop);
    assert.equal(pushing.retryPolicy.minimumBackoff.nanos, 500_000_000);
    assert.equal(pushing.retryPolicy.maximumBackoff.seconds, 600);
    assert.deepEqual(pushing.deadLetterPolicy, {
      deadLetterTopic: shop.fullName('topic', 'dead'),
      maxDeliveryAttempts: 5,
    });
    assert.deepEqual(pushing.pushConfig, {
      pushEndpoint,
      attributes: { 'x-goog-version': 'v1' },
      noWrapper: { writeMetadata: true },
    });

    await shop.patchSpec(BILLING, { pushConfig: null, enableExactlyOnceDelivery: true });
    const { retryPolicy, deadLetterPolicy: kept } = pushing;
    assert.deepEqual(await billing(shop), {
      ...plain,
      retryPolicy,
      deadLetterPolicy: kept,
      enableExactlyOnceDelivery: true,
      ackDeadlineSeconds: 60,
    });
    await shop.describes(
      BILLING,
      /Updated .*updated ack_deadline_seconds, enable_exactly_once_delivery, push_config\n/,
    );

    const removed = { retryPolicy: null, deadLetterPolicy: null, enableExactlyOnceDelivery: null };
    await shop.patchSpec(BILLING, removed);
    assert.deepEqual(await billing(shop), plain);
  });

  it('let a bad filter be corrected, but not a working one', async () => {
    const shop = await stack.namespace();
    await shop.applyOrdersAndBilling({ filter: 'attributes:a or attributes:b' });
    assert.match((await shop.reaches(BILLING, 'InvalidSpec')).message, /position 14/);

    await shop.patchSpec(BILLING, { filter: 'attributes:a OR attributes:b' });
    assert.equal((await billing(shop)).filter, 'attributes:a OR attributes:b');

    await shop.patchSpec(BILLING, { deadLetterPolicy: { deadLetterTopicRef: topicRef } });
    assert.match((await shop.reaches(BILLING, 'InvalidSpec')).message, /own topic/);
    await assert.rejects(shop.patchSpec(BILLING, { filter: '' }), /filter cannot be changed/);
  });

  it('adopt a subscription only with the filter that it has', async () => {
    const shop = await stack.namespace();
    const [topic, filter] = [shop.fullName('topic', 'orders'), 'NOT attributes:test'];
    await stack.api.call('CreateTopic', { name: topic });
    const name = shop.fullName('subscription', 'billing');
    await stack.api.call('CreateSubscription', { name, topic, filter });
    await shop.publish(2);

    await shop.applyOrdersAndBilling();
    const { message } = await shop.reaches(BILLING, 'ImmutableFieldMismatch', 'Stalled');
    assert.match(message, /filter "NOT attributes:test"/);
    await shop.patchSpec(BILLING, { filter });
    await shop.reaches(BILLING, 'UpToDate');
    assert.equal(await shop.drain(), 2);
  });

  it('wait for the dead-letter topic, and say so while it is missing', async () => {
    const shop = await stack.namespace();
    await shop.apply('Topic', 'orders');
    await shop.reaches('topic/orders', 'UpToDate');
    await shop.apply('Subscription', 'billing', { topicRef, deadLetterPolicy });
    assert.match((await shop.reaches(BILLING, 'TopicNotFound')).message, /no Topic "dead"/);
    assert.equal(await shop.resource('subscription', 'billing'), undefined);
    await shop.apply('Topic', 'dead');
    await shop.reaches(BILLING, 'UpToDate');

    await shop.delete('topic/dead');
    await shop.reaches(BILLING, 'DeadLetterTopicMissing');
    await shop.describes(BILLING, /Warning +DeadLetterTopicMissing .*topics\/dead/);
    await shop.patchSpec(BILLING, { ackDeadlineSeconds: 20 });
    await shop.reaches(BILLING, 'DeadLetterTopicMissing');
    assert.equal((await shop.resource('subscription', 'billing')).ackDeadlineSeconds, 20);

    await shop.apply('Topic', 'dead');
    await shop.reaches(BILLING, 'UpToDate');
  });

  it('follow a dead-letter topic that has no manifest', async () => {
    const shop = await stack.namespace();
    const external = shop.fullName('topic', 'by-hand');
    await stack.api.call('CreateTopic', { name: external });
    await shop.applyOrdersAndBilling({ deadLetterPolicy: { deadLetterTopicRef: { external } } });
    await shop.reaches(BILLING, 'UpToDate');

    await stack.api.call('DeleteTopic', { topic: external });
    await shop.reaches(BILLING, 'DeadLetterTopicMissing');
    await stack.api.call('CreateTopic', { name: external });
    await shop.reaches(BILLING, 'UpToDate');
    assert.equal((await shop.get(BILLING)).status.conditions.length, 1);
  });

  it('make again a dead-letter topic that was deleted behind its manifest', async () => {
    const shop = await stack.namespace();
    await shop.apply('Topic', 'dead');
    await shop.applyOrdersAndBilling({ deadLetterPolicy });
    await shop.reaches(BILLING, 'UpToDate');

    await stack.api.call('DeleteTopic', { topic: shop.fullName('topic', 'dead') });
    await shop.describes('topic/dead', /Warning +Recreated/);
    await shop.reaches(BILLING, 'UpToDate');
  });

  it('say that a subscription was detached, until it is made again', async () => {
    const shop = await stack.shop();
    const subscription = shop.fullName('subscription', 'billing');
    await stack.api.call('DetachSubscription', { subscription });
    await shop.reaches(BILLING, 'Detached', 'Stalled');
    await shop.describes(BILLING, /Warning +Detached/);

    await shop.delete(BILLING);
    await shop.applyOrdersAndBilling();
    assert.ok(!(await billing(shop)).detached);
  });
});
