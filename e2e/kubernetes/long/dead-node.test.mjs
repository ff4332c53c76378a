// A node stays away for long enough that Kubernetes gives up on it.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { PubSub } from '@google-cloud/pubsub';

import {
  ENDPOINT,
  clusterCommand,
  inRelease,
  installIfAbsent,
  isReady,
  leadingOperator,
  pods,
} from '../../support/release.mjs';
import { waitFor } from '../../support/wait.mjs';
import { settled } from '../brokers.mjs';
import { Load } from '../load.mjs';

// As docs/install.md advises.
const KEEPALIVE = { 'grpc.keepalive_time_ms': 20_000, 'grpc.keepalive_timeout_ms': 10_000 };

// With a connection each, so that some are to the broker that dies.
const CLIENTS = 12;

test("with the acting operator's node dead", async (t) => {
  await installIfAbsent();
  await settled(3);
  const load = await Load.start('dead-node');
  t.after(() => load.remove());
  await load.project.applyOrdersAndBilling();
  const options = { projectId: 'dead-node', apiEndpoint: ENDPOINT, ...KEEPALIVE };
  const clients = Array.from(
    { length: CLIENTS },
    () => new PubSub({ ...options, 'grpc.use_local_subchannel_pool': 1 }),
  );
  t.after(() => Promise.all(clients.map((client) => client.close())));
  const publishFromEach = () =>
    Promise.all(
      clients.map((each) => each.topic('orders').publishMessage({ data: Buffer.from('order') })),
    );
  await publishFromEach();
  // These clients reach Services through node1, so all their connections would break with it.
  const node = await waitFor('an operator to lead on another node', async () => {
    const { metadata, spec } = await leadingOperator();
    if (spec.nodeName !== 'node1') return spec.nodeName;
    await inRelease('delete', 'pod', metadata.name);
  });

  await clusterCommand('stop-node', node.at(-1));
  try {
    await t.test("Google's client, with keepalive, fails no publish", async () => {
      await publishFromEach();
    });

    await t.test('a new standby starts on another node', async () => {
      const elsewhere = (pod) => isReady(pod) && pod.spec.nodeName !== node;
      const twoReady = async () => (await pods('operator')).filter(elsewhere).length === 2;
      await waitFor('two operators', twoReady, { timeoutMs: 120_000, intervalMs: 1000 });
    });

    await t.test('the backlog is known', async () => {
      const texts = await load.project.drain('billing');
      assert.ok(texts.length >= 2 * CLIENTS, `only ${texts.length} messages`);
    });
  } finally {
    await clusterCommand('start-node', node.at(-1));
  }

  await settled(3);
  t.diagnostic(`${await load.assertNothingLost()} messages`);
});
