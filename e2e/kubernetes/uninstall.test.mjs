import assert from 'node:assert/strict';
import { before, test } from 'node:test';

import { get, helm, kubectl } from '../support/kubernetes.mjs';
import { Project, numbered } from '../support/project.mjs';
import {
  NAMESPACE,
  RELEASE,
  inRelease,
  install,
  installIfAbsent,
  projectPath,
} from '../support/release.mjs';
import { assertSpreadOverZones, settled } from './brokers.mjs';

const uninstall = () => helm(['uninstall', RELEASE, '-n', NAMESPACE, '--wait', '--timeout=2m']);
const deleteCrds = () => kubectl(['delete', '--filename', projectPath('crds'), '--timeout=60s']);

before(() => installIfAbsent());

/** Expects a backlog to be whole after `removeAndRestore`. */
async function assertMessagesOutlive(t, name, removeAndRestore) {
  const project = await Project.create(name);
  t.after(() => project.remove());
  const texts = numbered('order', 100);
  await project.applyOrdersAndBilling();
  await project.publish('orders', texts);

  await removeAndRestore(project);

  await project.applyOrdersAndBilling();
  await project.waitForBacklog('billing', texts.length);
  assert.deepEqual(await project.drain('billing'), texts);
}

test('helm uninstall keeps manifests and messages, and a reinstall finds them', async (t) => {
  await assertMessagesOutlive(t, 'uninstalled', async (project) => {
    await uninstall();
    assert.equal(await get('statefulset/tidings-broker', NAMESPACE), undefined);
    assert.equal((await get('pssub/billing', project.name)).metadata.finalizers, undefined);
    await install();
  });
});

test('removing the chart and then its CRDs keeps the messages', async (t) => {
  await assertMessagesOutlive(t, 'removed', async () => {
    await uninstall();
    await deleteCrds();
    await install();
  });
});

test('deleting the CRDs under a running operator keeps the messages', async (t) => {
  await assertMessagesOutlive(t, 'crdless', async () => {
    await deleteCrds();
    await uninstall();
    await install();
  });
});

test('once the claims are deleted too, an install forms a new, empty cluster', async (t) => {
  const project = await Project.create('erased');
  t.after(() => project.remove());
  await project.pubsub.createTopic('orders');
  const former = await settled(3);

  await uninstall();
  await inRelease('delete', 'pvc', `--selector=app.kubernetes.io/instance=${RELEASE}`);
  await install();

  const cluster = await settled(3);
  assert.notEqual(cluster.id, former.id);
  assertSpreadOverZones(cluster);
  assert.deepEqual(await project.pubsub.topic('orders').exists(), [false]);
});
