import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';

import { kubectl } from '../support/kubernetes.mjs';
import { NAMESPACE, inRelease, installIfAbsent, pods } from '../support/release.mjs';
import { waitFor } from '../support/wait.mjs';
import {
  STATEFUL_SET,
  assertSpreadOverZones,
  brokerPod,
  clusterSeenBy,
  settled,
  whileDown,
} from './brokers.mjs';
import { Load } from './load.mjs';

// Well past the stop delay, after which a broker that did not wait for the quorum would be gone.
const HOLD_MS = 7000;

let load;

before(async () => {
  await installIfAbsent();
  await settled(3);
  load = await Load.start('maintenance');
});
after(() => load?.remove());

/** Asks as `kubectl drain` does, but evicts nothing. */
function tryEviction(name) {
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
  const path = `/api/v1/namespaces/${NAMESPACE}/pods/${name}/eviction?dryRun=All`;
  return kubectl(['create', '--raw', path, '--filename=-'], { input: JSON.stringify(eviction) });
}

test('a broker whose volume is replaced is refilled', async () => {
  const memberId = ({ brokers }) => brokers.find(({ nodeId }) => nodeId === 1).memberId;
  await load.advances(300);
  const former = memberId(await settled(3));

  await inRelease('delete', 'pvc/data-tidings-broker-1', 'pod/tidings-broker-1');

  const cluster = await settled(3);
  assert.notEqual(memberId(cluster), former);
  assertSpreadOverZones(cluster);
});

test('one broker may be evicted while the others are ready', async () => {
  await waitFor('the eviction to be allowed', () => tryEviction('tidings-broker-1'));
});

test('while broker 0 is down, the quorum is kept', async (t) => {
  const uids = async () => (await pods('broker')).map(({ metadata }) => metadata.uid);
  const former = await uids();

  await whileDown([0], async () => {
    await t.test('against an eviction', () =>
      assert.rejects(tryEviction('tidings-broker-1'), /disruption budget/),
    );

    await t.test('against a rolling update', async () => {
      await inRelease('rollout', 'restart', STATEFUL_SET);
      await waitFor(
        'pod 2 to be deleted',
        async () => (await brokerPod(2)).metadata.deletionTimestamp,
      );
      for (const endMs = performance.now() + HOLD_MS; performance.now() < endMs;) {
        await load.advances(20);
      }
      const { brokers } = await clusterSeenBy(await brokerPod(1));
      const { reachable, stopping } = brokers.find(({ nodeId }) => nodeId === 2);
      assert.deepEqual({ reachable, stopping }, { reachable: true, stopping: true });
    });
    load.longestStallMs = 0;
  });

  await t.test('and the update ends once it is back', async () => {
    await inRelease('rollout', 'status', STATEFUL_SET, '--timeout=100s');
    await settled(3);
    assert.deepEqual(
      (await uids()).filter((uid) => former.includes(uid)),
      [],
    );
    t.diagnostic(`the longest stall of publishing was ${load.longestStallMs.toFixed(0)} ms`);
  });
});

test('no confirmed message was lost', async (t) => {
  t.diagnostic(`${await load.assertNothingLost()} messages`);
});
