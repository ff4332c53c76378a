import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';

import { programPath } from '../support/broker.mjs';
import { kubectl, patch, run } from '../support/kubernetes.mjs';
import { deleteCrds, eventually, FINALIZER, installCrds, Stack } from './fixture.mjs';

const BILLING = 'subscription/billing';

describe('deleting', () => {
  let stack;
  before(async () => (stack = await Stack.start()));
  after(() => stack.stop());

  async function assertManifestsFindTheBacklog(shop, messages) {
    await shop.applyOrdersAndBilling();
    await shop.reaches(BILLING, 'UpToDate');
    assert.equal(await shop.drain(), messages);
  }

  it('a namespace deletes its resources', async () => {
    const shop = await stack.shop();
    await shop.apply('Snapshot', 'before', { subscriptionRef: { name: 'billing' } });
    await shop.reaches('snapshot/before', 'UpToDate');

    await kubectl(['delete', 'namespace', shop.name, '--timeout=60s']);
    assert.equal(await shop.resource('topic', 'orders'), undefined);
    assert.equal(await shop.resource('subscription', 'billing'), undefined);
    assert.equal(await shop.resource('snapshot', 'before'), undefined);
  });

  it("a manifest takes off only the operator's finalizer", async () => {
    const shop = await stack.shop();
    const finalize = (finalizers) => patch(BILLING, shop.name, { metadata: { finalizers } });
    await finalize([FINALIZER, 'example.com/other']);
    await shop.delete(BILLING, '--wait=false');

    await eventually(
      async () => (await shop.get(BILLING)).metadata.finalizers,
      ['example.com/other'],
    );
    assert.equal(await shop.resource('subscription', 'billing'), undefined);
    await finalize(null);
  });

  it('with the abandon policy keeps the messages, and needs no broker', async () => {
    const shop = await stack.shop();
    await shop.publish(3);
    await stack.broker.stop();
    await shop.kubectl('annotate', 'topic/orders', 'pubsub.tidings.dev/deletion-policy=abandon');
    await shop.kubectl('annotate', BILLING, 'cnrm.cloud.google.com/deletion-policy=abandon');
    await shop.delete('topic/orders', BILLING);

    await stack.startBrokerAgain();
    await assertManifestsFindTheBacklog(shop, 3);
  });

  it('with a misspelt policy keeps the messages', async () => {
    const shop = await stack.shop();
    await shop.publish(3);
    await shop.kubectl('annotate', BILLING, 'pubsub.tidings.dev/deletion-policy=Abandon');
    assert.match((await shop.reaches(BILLING, 'InvalidSpec')).message, /delete or abandon/);
    await shop.delete(BILLING);

    await assertManifestsFindTheBacklog(shop, 3);
  });

  it('waits while the operator cannot tell whether the CRD is going', async () => {
    const shop = await stack.shop();
    stack.proxy.intercept = ({ url, response }) =>
      url.includes('customresourcedefinitions') && response.writeHead(403).end();
    await shop.delete(BILLING, '--wait=false');
    await shop.reaches(BILLING, 'DeleteFailed');
    assert.ok(await shop.resource('subscription', 'billing'));

    stack.proxy.intercept = () => false;
    await eventually(() => shop.resource('subscription', 'billing'), undefined);
  });

  it('the CRDs keeps the messages, and the same operator finds them again', async () => {
    const shop = await stack.shop();
    await shop.publish(3);
    await deleteCrds();

    await installCrds();
    await assertManifestsFindTheBacklog(shop, 3);
  });

  it('a CRD by force keeps the messages, though its manifests return half deleted', async () => {
    const crd = 'crd/subscriptions.pubsub.tidings.dev';
    const isBeingDeleted = async () => 'deletionTimestamp' in (await shop.get(BILLING)).metadata;
    const shop = await stack.shop();
    await shop.publish(3);
    await stack.operator.stop();
    await kubectl(['delete', crd, '--wait=false']);
    await eventually(isBeingDeleted, true);
    await patch(crd, shop.name, { metadata: { finalizers: null } });
    await eventually(() => shop.get(crd), undefined);

    await installCrds();
    await eventually(isBeingDeleted, true);
    await stack.operator.start();
    await eventually(() => shop.get(BILLING), undefined);
    await assertManifestsFindTheBacklog(shop, 3);
  });

  it('after `uninstall` keeps the messages, and is not held up', async () => {
    const shop = await stack.shop();
    await shop.publish(3);
    await shop.applyWorkload('operator', { replicas: 1 });
    await eventually(async () => (await shop.get('pods')).items.length, 1);
    await stack.operator.stop();

    for (const name of ['operator', 'gone-already']) {
      await run(programPath('tidings-operator'), [
        'uninstall',
        `--deployment=${shop.name}/${name}`,
      ]);
    }
    assert.equal(await shop.kubectl('get', 'pods', '--output=name'), '');
    await shop.delete('topic/orders', BILLING);

    await stack.operator.start();
    await assertManifestsFindTheBacklog(shop, 3);
  });
});
