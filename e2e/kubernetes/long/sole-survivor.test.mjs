// Follows "Going on from one volume" in docs/install.md.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { inRelease, installIfAbsent, isReady, pods, upgrade } from '../../support/release.mjs';
import { waitFor } from '../../support/wait.mjs';
import { STATEFUL_SET, assertSpreadOverZones, brokerPod, settled } from '../brokers.mjs';
import { Load } from '../load.mjs';

test('the cluster goes on from one volume, after the other two are lost', async (t) => {
  await installIfAbsent();
  const former = await settled(3);
  const load = await Load.start('survivor');
  t.after(() => load.remove());
  await load.advances(500);

  // What only the lost majority had would be gone, so let the survivor catch up first.
  await load.paused(async () => {
    await settled(3);
    await inRelease(
      'delete',
      'pvc',
      'data-tidings-broker-0',
      'data-tidings-broker-2',
      '--wait=false',
    );
    await inRelease('delete', 'pod', 'tidings-broker-0', 'tidings-broker-2', '--grace-period=1');
  });
  await waitFor('two empty brokers, and none ready', async () => {
    const brokers = await pods('broker');
    const running = brokers.filter(({ status }) => status.phase === 'Running');
    return running.length === 3 && !brokers.some(isReady);
  });

  const [, clusterId] = /"cluster_id":"(\w+)"/.exec(await inRelease('logs', 'tidings-broker-1'));
  assert.equal(clusterId, former.id);
  await upgrade(`broker.soleSurvivor=${clusterId}/1`);
  await inRelease('delete', 'pod', '--selector=app.kubernetes.io/component=broker');

  const cluster = await settled(3);
  assert.notEqual(cluster.id, former.id);
  assertSpreadOverZones(cluster);
  await load.advances();

  const { uid } = (await brokerPod(1)).metadata;
  await upgrade('broker.soleSurvivor=');
  await inRelease('rollout', 'status', STATEFUL_SET, '--timeout=100s');
  assert.notEqual((await brokerPod(1)).metadata.uid, uid);
  assert.equal((await settled(3)).id, cluster.id);
  t.diagnostic(`${await load.assertNothingLost()} messages`);
});
