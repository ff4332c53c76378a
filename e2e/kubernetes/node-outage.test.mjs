import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { promisify } from 'node:util';

import { Api } from '../broker/api.mjs';
import { connectAsKeda } from '../operator/keda.mjs';
import {
  OPERATOR_HOST,
  clusterCommand,
  inRelease,
  installIfAbsent,
  isReady,
  leadingOperator,
  pods,
} from '../support/release.mjs';
import { waitFor } from '../support/wait.mjs';
import { assertSpreadOverZones, settled } from './brokers.mjs';
import { Load } from './load.mjs';

let load;
let project;
let backlog = 0;

before(async () => {
  await installIfAbsent();
  assertSpreadOverZones(await settled(3));
  load = await Load.start('outage');
  project = load.project;
  await project.applyIdleDeployment('billing');
  await project.applyOrdersAndBilling({
    autoscale: { targetRef: { name: 'billing' }, maxReplicas: 10, backlogPerReplica: 1 },
  });
});
after(() => load?.remove());

/** Publishes just once, so that the backlog stays exact. */
async function publishOrder(broker) {
  const api = new Api(`${broker.status.podIP}:8085`);
  const topic = `projects/${project.name}/topics/orders`;
  await api
    .call('Publish', { topic, messages: [{ data: Buffer.from('order') }] })
    .finally(() => api.close());
  backlog++;
}

async function backlogForKeda(host) {
  const keda = connectAsKeda(`${host}:9091`);
  const scaledObjectRef = {
    namespace: project.name,
    scalerMetadata: { subscriptionName: 'billing' },
  };
  const { metricValues } = await promisify(keda.GetMetrics)
    .call(keda, { scaledObjectRef }, { deadline: Date.now() + 2000 })
    .finally(() => keda.close());
  return metricValues[0].metricValue;
}

const waitForKeda = (host) =>
  waitFor(`${host} to answer KEDA`, async () => (await backlogForKeda(host)) === backlog);

test('the operators are on different nodes, and both answer KEDA', async () => {
  const operators = await pods('operator');
  assert.equal(new Set(operators.map(({ spec }) => spec.nodeName)).size, 2);
  for (const { status } of operators) await waitForKeda(status.podIP);
});

for (const number of ['1', '2', '3']) {
  const node = `node${number}`;

  test(`with ${node} stopped, publishing, backlog metrics and autoscaling go on`, async (t) => {
    const survivor = (await pods('broker')).find(({ spec }) => spec.nodeName !== node);
    const victim = (await pods('broker')).find(({ spec }) => spec.nodeName === node);
    const hadLeader = (await leadingOperator()).spec.nodeName === node;
    await load.advances();

    await clusterCommand('stop-node', number);
    try {
      const startMs = performance.now();
      const elapsed = () => ((performance.now() - startMs) / 1000).toFixed(1);
      await load.advances();
      await publishOrder(survivor);
      await project.waitForReplicas('billing', backlog);
      await project.waitForBacklog('billing', backlog);
      await waitForKeda(OPERATOR_HOST);
      t.diagnostic(`all seen after ${elapsed()} s${hadLeader ? ', with a new operator' : ''}`);
      // Kubernetes itself would give no reason, and take until the node's grace period is over.
      await inRelease(
        'wait',
        `pod/${victim.metadata.name}`,
        '--for=jsonpath={.status.conditions[?(@.type=="Ready")].reason}=BrokerUnreachable',
      );
      t.diagnostic(`its broker was marked not ready within ${elapsed()} s`);
    } finally {
      await clusterCommand('start-node', number);
    }
    await settled(3);
    await waitFor('both operators', async () => {
      const operators = (await pods('operator')).filter(isReady);
      await Promise.all(operators.map(({ status }) => backlogForKeda(status.podIP)));
      return operators.length === 2;
    });
  });
}

test('no confirmed message was lost', async (t) => {
  t.diagnostic(`${await load.assertNothingLost()} messages`);
});
