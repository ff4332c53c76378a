import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { get, kubectl } from '../support/kubernetes.mjs';
import { Project, numbered } from '../support/project.mjs';
import { NAMESPACE, backlog, installIfAbsent, killContainer } from '../support/release.mjs';
import { waitFor } from '../support/wait.mjs';

const COOLDOWN_SECONDS = 1;
const inRelease = (...args) => kubectl(['--namespace', NAMESPACE, ...args]);
const brokerIsReady = () =>
  inRelease('rollout', 'status', 'statefulset/tidings-broker', '--timeout=2m');

before(installIfAbsent);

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

test('deleting the broker pod under load loses no confirmed message', async (t) => {
  await assertNothingLost(await createProject(t, 'deleted'), async () => {
    const uid = async () => (await get('pod/tidings-broker-0', NAMESPACE))?.metadata.uid;
    const old = await uid();
    await inRelease('delete', 'pod/tidings-broker-0');
    await waitFor('a new pod', async () => ![old, undefined].includes(await uid()));
    await brokerIsReady();
  });
});

test('SIGKILL of the broker under load loses no confirmed message', async (t) => {
  await assertNothingLost(await createProject(t, 'killed'), () => killContainer('broker'));
});

test('while the backlog is unknown, its series are absent and nothing scales down', async (t) => {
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

  // The deleted pod's replacement cannot start until the node is uncordoned.
  await kubectl(['cordon', '--selector=kubernetes.io/hostname']);
  try {
    await inRelease('delete', 'pod/tidings-broker-0');
    await project.waitForCondition('pssub/billing', 'Autoscaling', 'BacklogUnknown');
    for (let check = 0; check < 5; check++) {
      await sleep(COOLDOWN_SECONDS * 1000);
      const absent = { messages: undefined, bytes: undefined, ageSeconds: undefined };
      assert.deepEqual(await backlog(project.name, 'billing'), absent);
      assert.equal((await project.replicas('billing')).wanted, 3);
    }
  } finally {
    await kubectl(['uncordon', '--selector=kubernetes.io/hostname']);
  }

  const { ageSeconds } = await project.waitForBacklog('billing', texts.length);
  assert.ok(ageSeconds > 5 * COOLDOWN_SECONDS, `the age started again: ${ageSeconds} s`);
  assert.equal((await project.replicas('billing')).wanted, 3);
  assert.deepEqual(await project.drain('billing'), texts);
  await project.waitForReplicas('billing', 0);
});

test('a second broker, added with kubectl scale, is sent no clients', async (t) => {
  const scale = (replicas) =>
    inRelease('scale', 'statefulset/tidings-broker', `--replicas=${replicas}`);
  const podsBehind = async (service) => {
    const selector = `--selector=kubernetes.io/service-name=${service}`;
    const names = '--output=jsonpath={.items[*].endpoints[?(@.conditions.ready)].targetRef.name}';
    return (await inRelease('get', 'endpointslices', selector, names)).split(' ').sort();
  };
  t.after(() => scale(1));

  await scale(2);
  await brokerIsReady();
  await waitFor('both pods', async () => (await podsBehind('tidings-broker')).length === 2);
  assert.deepEqual(await podsBehind('pubsub'), ['tidings-broker-0']);
});
