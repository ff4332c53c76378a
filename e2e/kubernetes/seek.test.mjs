import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';

import { get, patch } from '../support/kubernetes.mjs';
import { Project, numbered } from '../support/project.mjs';
import { installIfAbsent, killContainer, leadingOperator } from '../support/release.mjs';
import { waitFor } from '../support/wait.mjs';

let project;

before(async () => {
  await installIfAbsent();
  project = await Project.create('seek');
});
after(() => project?.remove());

const requestSeek = (id) =>
  patch('pssub/billing', project.name, { spec: { seek: { id, snapshotRef: { name: 'start' } } } });

const waitForSeek = (id) =>
  waitFor(`the seek ${id}`, async () => {
    const { metadata, status } = await get('pssub/billing', project.name);
    return status.lastSeekId === id && status.observedGeneration === metadata.generation;
  });

test('spec.seek returns to a Snapshot once for each id', async (t) => {
  const [acked, waiting, later] = ['acked', 'waiting', 'later'].map((each) => numbered(each, 50));
  const replayed = [...later, ...waiting];
  await project.applyOrdersAndBilling();
  await project.publish('orders', acked);
  assert.deepEqual(await project.drain('billing'), acked);
  await project.publish('orders', waiting);
  await project.apply('Snapshot', 'start', { subscriptionRef: { name: 'billing' } });
  await project.waitUntilReady();
  await project.publish('orders', later);
  assert.deepEqual(await project.drain('billing'), replayed);

  await t.test('what was unacknowledged at the snapshot, or came later, returns', async () => {
    await requestSeek('first');
    await waitForSeek('first');
    assert.deepEqual(await project.drain('billing'), replayed);
  });

  await t.test('an operator killed before it recorded the seek does not repeat it', async () => {
    // Taking the record away gives the state that a kill between the seek and the write leaves.
    const forget = JSON.stringify({ status: { lastSeekId: null } });
    await killContainer(await leadingOperator(), () =>
      project.kubectl(
        'patch',
        'pssub/billing',
        '--subresource=status',
        '--type=merge',
        '-p',
        forget,
      ),
    );
    await waitForSeek('first');
    assert.deepEqual(await project.drain('billing'), []);
  });

  await t.test('a new id that is set while the operator is dead seeks again', async () => {
    await killContainer(await leadingOperator(), () => requestSeek('second'));
    await waitForSeek('second');
    assert.deepEqual(await project.drain('billing'), replayed);
  });

  await t.test('going back to a used id, as a Git revert does, seeks nothing', async () => {
    await requestSeek('first');
    await waitForSeek('first');
    assert.deepEqual(await project.drain('billing'), []);
  });
});
