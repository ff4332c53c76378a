import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';

import { apply } from '../support/kubernetes.mjs';
import { eventually, Stack } from './fixture.mjs';

const BILLING = 'subscription/billing';
const subscriptionRef = { name: 'billing' };
const snapshotRef = { name: 'before' };

describe('snapshots and spec.seek', () => {
  let stack;
  before(async () => (stack = await Stack.start()));
  after(() => stack.stop());

  /** Four messages are in the snapshot `before`, and acknowledged. */
  async function drainedShop() {
    const shop = await stack.shop();
    await shop.publish(4);
    await shop.apply('Snapshot', 'before', { subscriptionRef });
    await shop.reaches('snapshot/before', 'UpToDate');
    assert.equal(await shop.drain(), 4);
    return shop;
  }

  async function seek(shop, fields) {
    await shop.patchSpec(BILLING, { seek: fields });
    await shop.reaches(BILLING, 'UpToDate');
    assert.equal((await shop.get(BILLING)).status.lastSeekId, fields.id);
  }

  it('replays once for each id, also when an old id comes back', async () => {
    const shop = await drainedShop();
    for (const [id, replayed] of [
      ['one', 4],
      ['one', 0],
      ['two', 4],
      ['one', 0],
    ]) {
      await seek(shop, { id, snapshotRef });
      assert.equal(await shop.drain(), replayed);
    }
    await shop.describes(BILLING, /Seeked .*"two"[^]*SeekSkipped .*"one"/);
  });

  it('does not replay again if the operator is killed before it records the seek', async () => {
    const shop = await drainedShop();
    let held = false;
    stack.proxy.intercept = ({ url }) => url.endsWith('/billing/status') && (held = true);
    await shop.patchSpec(BILLING, { seek: { id: 'undo', snapshotRef } });
    await eventually(() => held, true);
    await stack.operator.stop('SIGKILL');
    stack.proxy.intercept = () => false;
    assert.equal(await shop.drain(), 4);
    assert.equal((await shop.get(BILLING)).status.lastSeekId, undefined);

    await stack.operator.start();
    await eventually(async () => (await shop.get(BILLING)).status.lastSeekId, 'undo');
    assert.equal(await shop.drain(), 0);
  });

  it('does not replay again after the broker has crashed and the status is lost', async () => {
    const shop = await drainedShop();
    const undo = { id: 'undo', snapshotRef };
    await seek(shop, undo);
    assert.equal(await shop.drain(), 4);
    await stack.broker.stop('SIGKILL');
    await shop.kubectl('annotate', BILLING, 'pubsub.tidings.dev/deletion-policy=abandon');
    await shop.delete(BILLING);

    await stack.startBrokerAgain();
    await shop.applyOrdersAndBilling({ seek: undo });
    await shop.reaches(BILLING, 'UpToDate');
    assert.equal(await shop.drain(), 0);
  });

  it('does not purge a subscription that was made again, when the status is lost', async () => {
    const purge = { id: 'purge', time: '2999-01-01T00:00:00Z' };
    const shop = await stack.shop({ seek: purge });
    const subscription = shop.fullName('subscription', 'billing');
    await stack.api.call('DeleteSubscription', { subscription });
    await shop.patchSpec(BILLING, { ackDeadlineSeconds: 20 });
    await shop.reaches(BILLING, 'UpToDate');
    await shop.publish(3);
    await shop.kubectl('annotate', BILLING, 'pubsub.tidings.dev/deletion-policy=abandon');
    await shop.delete(BILLING);

    await shop.applyOrdersAndBilling({ seek: purge });
    await shop.reaches(BILLING, 'UpToDate');
    assert.equal(await shop.drain(), 3);
  });

  it('replays what a subscription or its topic has retained since a time', async () => {
    const time = new Date().toISOString();
    const shop = await stack.shop({ retainAckedMessages: true });
    await shop.publish(3);
    assert.equal(await shop.drain(), 3);
    await seek(shop, { id: 'back', time });
    assert.equal(await shop.drain(), 3);

    await shop.patchSpec('topic/orders', { messageRetentionDuration: '1h' });
    await shop.reaches('topic/orders', 'UpToDate');
    const later = new Date().toISOString();
    await shop.publish(2);
    await shop.apply('Subscription', 'audit', {
      topicRef: { name: 'orders' },
      seek: { id: 'back', time: later },
    });
    await shop.reaches('subscription/audit', 'UpToDate');
    assert.equal(await shop.drain('audit'), 2);
  });

  it('purges by a seek to a time, and keeps what is published afterwards', async () => {
    const shop = await stack.shop();
    await shop.publish(3);
    await seek(shop, { id: 'purge', time: '2999-01-01T00:00:00+02:00' });
    await shop.publish(1);
    await shop.patchSpec(BILLING, { ackDeadlineSeconds: 20 });
    await shop.reaches(BILLING, 'UpToDate');

    assert.equal(await shop.drain(), 1);
  });

  it('lets a new subscription seek to a snapshot of itself', async () => {
    const shop = await stack.namespace();
    await shop.applyOrdersAndBilling({ seek: { id: 'first', snapshotRef } });
    await shop.reaches(BILLING, 'SnapshotNotFound');
    await shop.apply('Snapshot', 'before', { subscriptionRef });

    await shop.reaches(BILLING, 'UpToDate');
  });

  it("says why it cannot seek to another topic's snapshot", async () => {
    const shop = await drainedShop();
    await apply(
      shop.manifest('Topic', 'refunds'),
      shop.manifest('Subscription', 'audit', {
        topicRef: { name: 'refunds' },
        seek: { id: 'wrong', snapshotRef },
      }),
    );
    assert.match((await shop.reaches('subscription/audit', 'SeekFailed')).message, /topic/);
  });

  it('does not take a snapshot again once it has gone', async () => {
    const shop = await drainedShop();
    const { expireTime } = (await shop.get('snapshot/before')).status;
    const { seconds } = (await shop.resource('snapshot', 'before')).expireTime;
    assert.equal(Date.parse(expireTime), seconds * 1000);
    await stack.api.call('DeleteSnapshot', { snapshot: shop.fullName('snapshot', 'before') });

    await shop.patchSpec('snapshot/before', { labels: { wake: 'up' } });
    await shop.reaches('snapshot/before', 'SnapshotDeleted');
    assert.equal(await shop.resource('snapshot', 'before'), undefined);
  });
});
