import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';

import { apply } from '../support/kubernetes.mjs';
import { eventually, FINALIZER, Stack } from './fixture.mjs';

const DAY = 86_400;
const topicRef = { name: 'orders' };
const BILLING = 'subscription/billing';

describe('manifests', () => {
  let stack;
  before(async () => (stack = await Stack.start()));
  after(() => stack.stop());

  it('work in any order, and say what they wait for', async () => {
    const shop = await stack.namespace();
    await shop.apply('Snapshot', 'before', { subscriptionRef: { name: 'billing' } });
    await shop.reaches('snapshot/before', 'SubscriptionNotFound');
    await shop.apply('Subscription', 'billing', { topicRef });
    await shop.reaches('snapshot/before', 'SubscriptionNotReady');
    const { status, message } = await shop.reaches(BILLING, 'TopicNotFound');
    assert.equal(status, 'False');
    assert.equal(
      message,
      `no Topic "orders" in namespace "${shop.name}"; create it, or set topicRef.external`,
    );
    await shop.describes(BILLING, /Events:[^]*TopicNotFound/);

    await shop.apply('Topic', 'orders');
    await shop.reaches('snapshot/before', 'UpToDate');
    assert.equal(
      (await shop.resource('snapshot', 'before')).topic,
      shop.fullName('topic', 'orders'),
    );
    await shop.describes(BILLING, /Normal +Created .*created projects/);
  });

  it('set each field, and return a removed one to its default', async () => {
    const shop = await stack.namespace();
    const settings = async () => {
      await shop.reaches('topic/orders', 'UpToDate');
      await shop.reaches(BILLING, 'UpToDate');
      const topic = await shop.resource('topic', 'orders');
      const subscription = await shop.resource('subscription', 'billing');
      return [
        topic.messageRetentionDuration?.seconds,
        { ...topic.labels, ...subscription.labels },
        subscription.ackDeadlineSeconds,
        subscription.messageRetentionDuration.seconds,
        subscription.retainAckedMessages ?? false,
        subscription.expirationPolicy.ttl?.seconds,
      ];
    };
    const labels = { team: 'web', 'app.kubernetes.io/name': 'shop' };
    const spec = {
      topicRef,
      ackDeadlineSeconds: 30,
      messageRetentionDuration: '1d12h',
      retainAckedMessages: true,
      expirationPolicy: { ttl: '2d' },
    };
    await shop.apply('Topic', 'orders', { messageRetentionDuration: '600.5s' }, { labels });
    await shop.apply('Subscription', 'billing', spec, { labels: { tier: 'one' } });
    assert.deepEqual(await settings(), [
      600,
      { team: 'web', tier: 'one' },
      30,
      1.5 * DAY,
      true,
      2 * DAY,
    ]);

    await shop.applyOrdersAndBilling();
    assert.deepEqual(await settings(), [undefined, {}, 10, 7 * DAY, false, undefined]);

    await shop.kubectl('label', 'topic/orders', 'team=data');
    await eventually(async () => (await shop.resource('topic', 'orders')).labels, { team: 'data' });
  });

  it('refer to other namespaces, to resourceIDs and to resources with no manifest', async () => {
    const [shop, other] = [await stack.namespace(), await stack.namespace()];
    const external = other.fullName('topic', 'by-hand');
    await other.apply('Topic', 'orders', { resourceID: 'Orders_v2~%+' });
    await shop.apply('Subscription', 'across', {
      topicRef: { ...topicRef, namespace: other.name },
    });
    await shop.apply('Subscription', 'outside', { topicRef: { external } });

    await shop.reaches('subscription/across', 'UpToDate');
    const { topic } = await shop.resource('subscription', 'across');
    assert.equal(topic, other.fullName('topic', 'Orders_v2~%+'));
    assert.match((await shop.reaches('subscription/outside', 'CreateFailed')).message, /by-hand/);
    await stack.api.call('CreateTopic', { name: external });
    await shop.reaches('subscription/outside', 'UpToDate');
  });

  it('show what the broker refuses, change nothing, and recover when mended', async () => {
    const shop = await stack.shop();
    await shop.patchSpec(BILLING, { ackDeadlineSeconds: 20, expirationPolicy: { ttl: '1h' } });
    assert.equal((await shop.reaches(BILLING, 'InvalidSpec', 'Stalled')).status, 'True');
    await shop.describes(BILLING, /Warning +InvalidSpec .*ttl/);
    assert.equal((await shop.resource('subscription', 'billing')).ackDeadlineSeconds, 10);

    await shop.patchSpec(BILLING, { expirationPolicy: { ttl: '' } });
    await shop.reaches(BILLING, 'UpToDate');
    assert.equal((await shop.get(BILLING)).status.conditions.length, 1);
  });

  it('adopt a subscription with its backlog, but not by shortening its retention', async () => {
    const shop = await stack.namespace();
    const topic = shop.fullName('topic', 'orders');
    await stack.api.call('CreateTopic', { name: topic });
    await stack.api.call('CreateSubscription', {
      name: shop.fullName('subscription', 'billing'),
      topic,
      messageRetentionDuration: { seconds: 30 * DAY },
    });
    await shop.publish(3);

    await shop.applyOrdersAndBilling();
    assert.match((await shop.reaches(BILLING, 'WouldDropMessages')).message, /2592000s/);
    await shop.patchSpec(BILLING, { messageRetentionDuration: '30d' });
    await shop.reaches(BILLING, 'UpToDate');
    assert.equal((await shop.resource('subscription', 'billing')).expirationPolicy.ttl, undefined);
    assert.equal(await shop.drain(), 3);
  });

  it('leave alone a subscription of that name on another topic, even when deleted', async () => {
    const shop = await stack.namespace();
    const topic = shop.fullName('topic', 'other');
    await stack.api.call('CreateTopic', { name: topic });
    await stack.api.call('CreateSubscription', {
      name: shop.fullName('subscription', 'billing'),
      topic,
    });
    await shop.applyOrdersAndBilling();
    await shop.reaches(BILLING, 'TopicMismatch');

    await shop.delete(BILLING);
    assert.equal((await shop.resource('subscription', 'billing')).topic, topic);
  });

  it('keep the backlog when topicRef comes to mean another topic', async () => {
    const shop = await stack.shop();
    await shop.publish(2);
    await shop.kubectl('annotate', 'topic/orders', 'pubsub.tidings.dev/deletion-policy=abandon');
    await shop.delete('topic/orders');
    await shop.apply('Topic', 'orders', { resourceID: 'orders-v2' });

    await shop.reaches(BILLING, 'TopicMismatch');
    await shop.delete(BILLING);
    assert.equal(await shop.drain(), 2);
  });

  it('keep the backlog of a subscription whose topic was deleted and made again', async () => {
    const shop = await stack.shop();
    await shop.publish(2);
    await shop.delete('topic/orders');
    await shop.apply('Topic', 'orders');
    await shop.reaches('topic/orders', 'UpToDate');

    await shop.reaches(BILLING, 'TopicDeleted');
    assert.equal(await shop.drain(), 2);
    await shop.delete(BILLING);
    await shop.applyOrdersAndBilling();
    await shop.reaches(BILLING, 'UpToDate');
  });

  it('make again a subscription that was deleted behind their back', async () => {
    const shop = await stack.shop();
    await stack.api.call('DeleteSubscription', {
      subscription: shop.fullName('subscription', 'billing'),
    });

    await shop.describes(BILLING, /Warning +Recreated/);
    assert.ok(await shop.resource('subscription', 'billing'));
  });

  it('never lose a backlog when two of them name one subscription', async () => {
    const shop = await stack.shop();
    const twin = { topicRef, resourceID: 'billing', ackDeadlineSeconds: 60 };
    const deadline = async () =>
      (await shop.resource('subscription', 'billing'))?.ackDeadlineSeconds;
    await shop.publish(5);
    await shop.apply('Subscription', 'a-twin', twin);
    assert.match(
      (await shop.reaches('subscription/a-twin', 'ManagementConflict')).message,
      /"billing"/,
    );
    await shop.delete('subscription/a-twin');
    assert.equal(await deadline(), 10);

    await shop.apply('Subscription', 'a-twin', twin);
    await shop.delete(BILLING);
    await shop.reaches('subscription/a-twin', 'UpToDate');
    assert.equal(await deadline(), 60);
    assert.equal(await shop.drain(), 5);

    await shop.delete('subscription/a-twin');
    assert.equal(await deadline(), undefined);
  });

  it('wait for a broker that is away, to create and to delete', async () => {
    const shop = await stack.shop();
    await stack.broker.stop();
    await shop.apply('Topic', 'later');
    await shop.delete(BILLING, '--wait=false');
    await shop.reaches('topic/later', 'BrokerUnavailable');
    await shop.reaches(BILLING, 'BrokerUnavailable');
    assert.deepEqual((await shop.get(BILLING)).metadata.finalizers, [FINALIZER]);
    assert.equal((await stack.operator.get('/readyz')).status, 200);

    await stack.startBrokerAgain();
    await shop.reaches('topic/later', 'UpToDate');
    await eventually(() => shop.get(BILLING), undefined);
    assert.equal(await shop.resource('subscription', 'billing'), undefined);
  });

  it('cost no write at rest, nor after a restart', async () => {
    const shop = await stack.namespace();
    await shop.applyWorkload('worker');
    await shop.applyOrdersAndBilling({
      filter: 'attributes:none',
      autoscale: { targetRef: { name: 'worker' }, maxReplicas: 1 },
    });
    await apply(
      shop.manifest('Snapshot', 'before', {
        subscriptionRef: { name: 'billing' },
        labels: { a: 'b' },
      }),
      shop.manifest('Topic', 'dead'),
      shop.manifest('Subscription', 'pushed', {
        topicRef,
        filter: 'attributes:none',
        retryPolicy: {},
        deadLetterPolicy: { deadLetterTopicRef: { name: 'dead' } },
        pushConfig: { pushEndpoint: 'https://billing.invalid/', noWrapper: {} },
      }),
      shop.manifest('Subscription', 'once', { topicRef, enableExactlyOnceDelivery: true }),
      shop.manifest('Subscription', 'waiting', { topicRef: { name: 'missing' } }),
    );
    await shop.reaches(BILLING, 'Active', 'Autoscaling');
    await shop.reaches('snapshot/before', 'UpToDate');
    await shop.reaches('subscription/waiting', 'TopicNotFound');
    await shop.reaches('subscription/pushed', 'UpToDate');
    await shop.reaches('subscription/once', 'UpToDate');
    assert.equal(await stack.operator.stop(), 0);

    stack.proxy.calls = [];
    await stack.operator.start();
    await shop.publish(3);
    assert.equal(await shop.drain('once'), 3);
    // The second reading of the workload comes seconds after every manifest has been reconciled.
    const calls = () => stack.proxy.calls.filter(({ url }) => url.includes(shop.name));
    await eventually(() => calls().filter(({ url }) => url.endsWith('/scale')).length >= 2, true);
    assert.deepEqual(
      calls()
        .filter(({ method }) => method !== 'GET')
        .map(({ url }) => url),
      [],
    );
  });
});
