import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { Trial } from '../faults/trial.mjs';
import { waitFor } from '../support/wait.mjs';

/** For each broker that votes in any group, in how many. */
const replicasByNode = ({ brokers }) =>
  Object.fromEntries(
    brokers
      .filter(({ replicas }) => replicas > 0)
      .map(({ nodeId, replicas }) => [nodeId, replicas]),
  );

describe('under load, nothing is lost by', { concurrency: 2 }, () => {
  it('scaling from 1 to 3 to 5 to 3 brokers', async (t) => {
    const trial = await Trial.forTest(t, 1);
    const { cluster, workload } = trial;
    const scaleTo = async (size) => {
      await cluster.resize(size);
      await workload.progress();
      return replicasByNode(await cluster.settled());
    };

    assert.deepEqual(await scaleTo(3), { 0: 5, 1: 5, 2: 5 });
    const five = await scaleTo(5);
    // Brokers 0 and 3 share a zone, as do 1 and 4.
    assert.deepEqual([five[0], five[3]].sort(), [2, 3]);
    assert.deepEqual([five[1], five[4]].sort(), [2, 3]);
    assert.deepEqual(await scaleTo(3), { 0: 5, 1: 5, 2: 5 });

    await trial.assertNothingLost();
  });

  it('replacing every volume, one after another', async (t) => {
    const trial = await Trial.forTest(t);
    const { cluster, workload } = trial;
    const before = await cluster.settled();

    for (const member of cluster.members) {
      await member.stop('SIGKILL');
      member.wipe();
      await workload.progress(cluster.others(member));
      await cluster.start();
    }

    const after = await cluster.settled();
    assert.equal(after.id, before.id);
    assert.equal(after.brokers.length, 3);
    const memberIds = [...before.brokers, ...after.brokers].map(({ memberId }) => memberId);
    assert.equal(new Set(memberIds).size, 6);
    await trial.assertNothingLost();
  });

  it('stopping two of five brokers without a resize, and resizing later', async (t) => {
    const trial = await Trial.forTest(t, 5);
    const { cluster } = trial;
    const dropped = cluster.members.slice(3);

    await Promise.all(dropped.map((member) => member.stop('SIGKILL')));
    await waitFor('the loss to show', async () => {
      const { settled, neededBrokers } = await cluster.members[0].view();
      return !settled && neededBrokers === 5;
    });
    await cluster.start();
    await cluster.resize(3);

    await trial.assertNothingLost();
  });
});
