import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';

import { helm } from '../../support/kubernetes.mjs';
import { NAMESPACE, RELEASE, inRelease, install, installIfAbsent } from '../../support/release.mjs';
import { STATEFUL_SET, scaleTo, settled, voters } from '../brokers.mjs';
import { Load } from '../load.mjs';

let load;

before(async () => {
  await installIfAbsent();
  await settled(3);
  load = await Load.start('careless');
});
after(() => load?.remove());

test('a kubectl scale that takes the majority away is put back', async (t) => {
  await load.advances();
  await inRelease('scale', STATEFUL_SET, '--replicas=1');
  await inRelease('wait', STATEFUL_SET, '--for=jsonpath={.spec.replicas}=3');
  await settled(3);
  t.diagnostic(`the longest stall of publishing was ${load.longestStallMs.toFixed(0)} ms`);
});

test('a reinstall with too few brokers starts those that hold replicas, and drains them', async () => {
  await helm(['uninstall', RELEASE, '-n', NAMESPACE, '--wait', '--timeout=2m']);
  await install('broker.replicas=1');
  assert.deepEqual(new Set((await settled(1)).groups.flatMap(voters)), new Set([0]));
});

test('brokers come back on the volumes that they left', async () => {
  await load.advances();
  assert.deepEqual(new Set((await scaleTo(3)).groups.flatMap(voters)), new Set([0, 1, 2]));
});

test('no confirmed message was lost', async (t) => {
  t.diagnostic(`${await load.assertNothingLost()} messages`);
});
