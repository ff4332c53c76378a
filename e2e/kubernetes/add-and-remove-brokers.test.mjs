// It sorts first, so that it starts from a new install of one broker. It leaves three.

import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';

import { get } from '../support/kubernetes.mjs';
import { NAMESPACE, inRelease, installIfAbsent, pods } from '../support/release.mjs';
import { waitFor } from '../support/wait.mjs';
import { STATEFUL_SET, assertSpreadOverZones, scaleTo, settled, voters } from './brokers.mjs';
import { Load } from './load.mjs';

let load;

before(async () => {
  await installIfAbsent('broker.replicas=1');
  await scaleTo(1);
  load = await Load.start('resized');
});
after(() => load?.remove());

const containerIds = async () =>
  (await pods('broker')).map(({ status }) => status.containerStatuses[0].containerID);

for (const [from, to] of [
  [1, 3],
  [3, 5],
  [5, 3],
]) {
  test(`helm upgrade takes ${from} brokers to ${to}, and restarts none`, async () => {
    await load.advances();
    const staying = (await containerIds()).slice(0, to);

    const cluster = await scaleTo(to);

    assert.deepEqual((await containerIds()).slice(0, from), staying);
    assertSpreadOverZones(cluster);
    assert.deepEqual(new Set(cluster.groups.flatMap(voters)), new Set(Array(to).keys()));
  });
}

test('the brokers went one at a time, each once it was empty', async () => {
  const events = await inRelease('events', `--for=${STATEFUL_SET}`);
  assert.match(events, /from 5 to 4: broker 4 holds no replica/);
  assert.match(events, /from 4 to 3: broker 3 holds no replica/);
});

test("each broker reports its node's zone", async () => {
  const { brokers } = await settled(3);
  for (const [index, { spec }] of (await pods('broker')).entries()) {
    const { labels } = (await get(`node/${spec.nodeName}`)).metadata;
    const { zone } = brokers.find(({ nodeId }) => nodeId === index);
    assert.equal(zone, labels['topology.kubernetes.io/zone']);
  }
});

test('a careless kubectl scale is put back', async () => {
  await inRelease('scale', STATEFUL_SET, '--replicas=0');
  await waitFor('3 replicas', async () => (await get(STATEFUL_SET, NAMESPACE)).spec.replicas === 3);
  await settled(3);
});

test('no confirmed message was lost', async (t) => {
  t.diagnostic(`${await load.assertNothingLost()} messages`);
});
