import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';

import { apply, kubectl } from '../support/kubernetes.mjs';
import { waitFor } from '../support/wait.mjs';
import { eventually, Stack } from './fixture.mjs';

const BILLING = 'subscription/billing';
const autoscale = (more) => ({
  autoscale: {
    targetRef: { name: 'worker' },
    maxReplicas: 5,
    backlogPerReplica: 10,
    cooldown: '1s',
    ...more,
  },
});
const replicas = async (shop, workload = 'deployment/worker') =>
  (await shop.get(workload)).spec.replicas;
const scalesTo = (shop, count, workload) => eventually(() => replicas(shop, workload), count);

describe('spec.autoscale', () => {
  let stack;
  before(async () => (stack = await Stack.start()));
  after(() => stack.stop());

  async function scaledShop(more) {
    const shop = await stack.shop(autoscale(more));
    await shop.applyWorkload('worker');
    await shop.reaches(BILLING, 'Active', 'Autoscaling');
    return shop;
  }

  it('follows the backlog from zero to the maximum and back', async () => {
    const shop = await scaledShop();
    for (const [more, wanted] of [
      [1, 1],
      [20, 3],
      [500, 5],
    ]) {
      await shop.publish(more);
      await scalesTo(shop, wanted);
    }
    await shop.drain();
    await scalesTo(shop, 0);
    await shop.describes(BILLING, /Scaled .*"worker" from 1 to 3: the backlog is 21/);
  });

  it('keeps the minimum, and leaves the replicas alone once it is removed', async () => {
    const shop = await scaledShop({ minReplicas: 2 });
    await scalesTo(shop, 2);
    await shop.kubectl('scale', 'deployment/worker', '--replicas=0');
    await scalesTo(shop, 2);

    await shop.patchSpec(BILLING, { autoscale: null });
    await shop.reaches(BILLING, 'UpToDate');
    assert.equal((await shop.get(BILLING)).status.conditions.length, 1);
    await shop.publish(50);
    const witness = await scaledShop();
    await witness.publish(50);
    await scalesTo(witness, 5);
    assert.equal(await replicas(shop), 2);
  });

  it('adds replicas while messages are too old, up to one for each', async () => {
    const shop = await scaledShop({ maxOldestUnackedAge: '1s' });
    await shop.publish(4);
    await scalesTo(shop, 4);
    await shop.describes(BILLING, /from 1 to 2[^]*from 2 to 3[^]*from 3 to 4/);
  });

  it('never goes down while the backlog is unknown, even after a restart', async () => {
    const shop = await scaledShop();
    await shop.publish(30);
    await scalesTo(shop, 3);
    await stack.broker.stop('SIGKILL');
    await stack.operator.stop('SIGKILL');
    await stack.operator.start();

    // This takes several cooldowns to show.
    await shop.reaches(BILLING, 'BacklogUnknown', 'Autoscaling');
    assert.equal(await replicas(shop), 3);

    await stack.startBrokerAgain();
    await shop.reaches(BILLING, 'Active', 'Autoscaling');
    assert.equal(await shop.drain(), 30);
    await scalesTo(shop, 0);
  });

  it('gives a shared workload the most that any subscription wants', async () => {
    const shop = await scaledShop();
    const audit = { topicRef: { name: 'orders' }, ...autoscale({ backlogPerReplica: 20 }) };
    await shop.apply('Subscription', 'audit', audit);
    await shop.reaches('subscription/audit', 'Active', 'Autoscaling');
    await shop.publish(40);
    await scalesTo(shop, 4);
    await shop.drain('billing');
    await scalesTo(shop, 2);
  });

  it('does not shrink a shared workload to the first subscription after a restart', async () => {
    const shop = await scaledShop();
    const audit = { topicRef: { name: 'orders' }, ...autoscale({ maxReplicas: 1 }) };
    await shop.apply('Subscription', 'audit', audit);
    await shop.reaches('subscription/audit', 'Active', 'Autoscaling');
    await shop.publish(40);
    await scalesTo(shop, 4);
    await stack.operator.stop();
    // Billing's reconcile now starts with a write of its finalizer, which is held.
    await shop.kubectl('patch', BILLING, '--type=merge', '-p={"metadata":{"finalizers":null}}');
    await shop.patchSpec('subscription/audit', { ackDeadlineSeconds: 20 });
    stack.proxy.intercept = ({ url }) => url.endsWith('/billing');

    await stack.operator.start();
    await shop.reaches('subscription/audit', 'Active', 'Autoscaling');
    assert.equal(await replicas(shop), 4);
    stack.proxy.intercept = () => false;
    await stack.operator.stop();
    await stack.operator.start();
  });

  it('scales a StatefulSet, and a custom kind whose plural is irregular', async (t) => {
    const schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
    const scale = { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.replicas' };
    await apply({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'geese.example.com' },
      spec: {
        group: 'example.com',
        scope: 'Namespaced',
        names: { kind: 'Goose', plural: 'geese' },
        versions: [
          {
            name: 'v1',
            served: true,
            storage: true,
            schema: { openAPIV3Schema: schema },
            subresources: { scale },
          },
        ],
      },
    });
    t.after(() => kubectl(['delete', 'crd/geese.example.com']));
    const shop = await stack.shop(
      autoscale({ targetRef: { kind: 'StatefulSet', name: 'worker' } }),
    );
    await shop.applyWorkload('worker', { kind: 'StatefulSet' });
    await shop.publish(20);
    await scalesTo(shop, 2, 'statefulset/worker');

    const kind = { apiVersion: 'example.com/v1', kind: 'Goose' };
    const metadata = { name: 'worker', namespace: shop.name };
    await waitFor('the kind', () => apply({ ...kind, metadata, spec: { replicas: 0 } }));
    await shop.patchSpec(BILLING, { autoscale: { targetRef: kind } });
    await scalesTo(shop, 2, 'geese/worker');
  });

  it('says what is wrong with its target, while the subscription stays Ready', async () => {
    const shop = await stack.shop();
    for (const [targetRef, message] of [
      [{}, /no Deployment "worker" in namespace/],
      [{ kind: 'DaemonSet' }, /a DaemonSet has no scale subresource/],
      [{ kind: 'Deploymnet' }, /apps\/v1 has no kind "Deploymnet"/],
      [{ apiVersion: 'apps/v9' }, /no apiVersion "apps\/v9"/],
    ]) {
      await shop.patchSpec(BILLING, autoscale({ targetRef: { name: 'worker', ...targetRef } }));
      await shop.describes(BILLING, message);
      await shop.reaches(BILLING, 'TargetNotFound', 'Autoscaling');
    }
    await shop.reaches(BILLING, 'UpToDate');
  });

  it('reads again after a conflict, and reports a refusal', async () => {
    const shop = await scaledShop();
    let status = 409;
    let spoilt = 0;
    stack.proxy.intercept = ({ method, url, response }) =>
      method === 'PATCH' &&
      url.endsWith('/scale') &&
      ++spoilt &&
      response.writeHead(status).end('{"message": "not allowed"}');
    await shop.publish(10);
    await eventually(() => spoilt > 2, true);
    status = 403;
    assert.equal(
      (await shop.reaches(BILLING, 'ScaleFailed', 'Autoscaling')).message,
      'not allowed',
    );

    stack.proxy.intercept = () => false;
    await scalesTo(shop, 1);
  });
});
