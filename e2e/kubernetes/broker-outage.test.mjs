import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { Project, numbered } from '../support/project.mjs';
import { backlog, installIfAbsent, killContainer } from '../support/release.mjs';
import { waitFor } from '../support/wait.mjs';
import { brokerPod, settled, whileDown } from './brokers.mjs';

const COOLDOWN_SECONDS = 1;

before(() => installIfAbsent());

async function createProject(t, name) {
  const project = await Project.create(name);
  t.after(() => project.remove());
  return project;
}

/** Publishes all through `disturb`, and then expects every message that was confirmed. */
async function assertNothingLost(project, disturb) {
  await project.applyOrdersAndBilling();
  const confirmed = [];
  let disturbed = false;
  const publishBatch = async (batch) => {
    const texts = numbered(`batch${batch}`, 20);
    // Google's client retries for a minute, far longer than the broker is away.
    await project.publish('orders', texts);
    confirmed.push(...texts);
  };
  const publishing = (async () => {
    let batch = 0;
    while (!disturbed) await publishBatch(batch++);
    await publishBatch(batch);
  })();
  const disturbing = waitFor('the first publishes', () => confirmed.length >= 200)
    .then(disturb)
    .finally(() => (disturbed = true));
  await Promise.all([publishing, disturbing]);

  assert.deepEqual(new Set(await project.drain('billing')), new Set(confirmed));
}

test("SIGKILL of a broker fails no publish of Google's client, and loses none", async (t) => {
  await assertNothingLost(await createProject(t, 'killed'), async () => {
    await killContainer(await brokerPod(0));
    await settled(3);
  });
});

test("with a majority gone, the backlog's series are absent and nothing scales down", async (t) => {
  const project = await createProject(t, 'unknown');
  const texts = numbered('order', 30);
  await project.applyIdleDeployment('billing');
  await project.applyOrdersAndBilling({
    autoscale: {
      targetRef: { name: 'billing' },
      maxReplicas: 10,
      backlogPerReplica: 10,
      cooldown: `${COOLDOWN_SECONDS}s`,
    },
  });
  await project.publish('orders', texts);
  await project.waitForReplicas('billing', 3);

  await whileDown([1, 2], async () => {
    await project.waitForCondition('pssub/billing', 'Autoscaling', 'BacklogUnknown');
    for (let check = 0; check < 5; check++) {
      await sleep(COOLDOWN_SECONDS * 1000);
      const absent = { messages: undefined, bytes: undefined, ageSeconds: undefined };
      assert.deepEqual(await backlog(project.name, 'billing'), absent);
      assert.equal((await project.replicas('billing')).wanted, 3);
    }
  });
  await settled(3);

  const { ageSeconds } = await project.waitForBacklog('billing', texts.length);
  assert.ok(ageSeconds > 5 * COOLDOWN_SECONDS, `the age started again: ${ageSeconds} s`);
  assert.equal((await project.replicas('billing')).wanted, 3);
  assert.deepEqual(await project.drain('billing'), texts);
  await project.waitForReplicas('billing', 0);
});
