import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';

import { installIfAbsent, projectPath } from '../support/release.mjs';
import {
  BURST_ORDERS,
  observeBilling,
  openShop,
  publishBurst,
  readLedger,
} from '../support/shop.mjs';
import { waitFor } from '../support/wait.mjs';

const everyOrder = new Set(Array(BURST_ORDERS).keys());
let shop;

before(async () => {
  await installIfAbsent();
  shop = await openShop();
});
after(() => shop?.remove());

test('the example scales real subscribers 0 → several → 0, and replays its ledger', async (t) => {
  const waitForBilling = (description, condition) =>
    waitFor(description, async () => condition(await observeBilling(shop)), {
      timeoutMs: 120_000,
      intervalMs: 500,
    });

  await t.test('with no backlog, no pod runs', async () => {
    await waitForBilling('no pods', ({ idle, messages }) => idle && messages === 0);
  });

  await shop.kubectl('apply', '--filename', projectPath('examples/replay/snapshot.yaml'));
  await shop.waitUntilReady();

  await t.test('a burst starts several pods', async () => {
    await publishBurst();
    await waitForBilling('several ready pods', ({ ready }) => ready >= 3);
  });

  await t.test('they share the work, receive every message and go away', async () => {
    await waitForBilling('no pods', ({ idle, messages }) => idle && messages === 0);
    const { orders, pods } = await readLedger(shop);
    assert.deepEqual(orders, everyOrder);
    assert.ok(pods.size >= 3, `only ${[...pods]} did any work`);
  });

  await t.test('examples/replay brings every invoice back', async () => {
    await shop.kubectl('apply', '--filename', projectPath('examples/replay/seek.yaml'));
    await shop.kubectl('wait', 'pssub/ledger', '--for=jsonpath={.status.lastSeekId}=audit-1');
    assert.deepEqual((await readLedger(shop)).orders, everyOrder);
  });
});
