import assert from 'node:assert/strict';
import { rmSync, statfsSync, writeFileSync } from 'node:fs';
import { describe, it } from 'node:test';

import { numbered, refused, texts } from '../broker/fixture.mjs';
import { BrokerCluster } from '../support/broker-cluster.mjs';
import { holdsMessage } from '../support/volume-files.mjs';
import { waitFor } from '../support/wait.mjs';

const DISK_BYTES = 64 << 20;
const LARGE = { data: Buffer.alloc(500_000, 'x') };

/** Starts `size` brokers, of which those with the node ids in `small` have small disks. */
async function startWithSmallDisks(t, size, small, flags) {
  const cluster = await BrokerCluster.forTest(t, flags).provide(size);
  for (const { host, broker } of small.map((nodeId) => cluster.members[nodeId])) {
    await host.mountDisk(broker.dataDir, DISK_BYTES);
  }
  return cluster.start();
}

/** Publishes until the disk of `member` is full, and returns how many messages were confirmed. */
async function fillByPublishing(topic, member) {
  let confirmed = 0;
  const fill = async () => {
    for (; confirmed * LARGE.data.length < DISK_BYTES; confirmed++) await topic.publish([LARGE]);
  };
  // Between two measurements of the disk, a broker refuses on an estimate that errs towards full.
  await waitFor('the disk to be full', async () => {
    await refused(fill(), 'UNAVAILABLE', 'nearly full');
    return (await member.metric('tidings_broker_disk_full')) === 1;
  });
  assert.ok(confirmed * LARGE.data.length > DISK_BYTES / 4, `only ${confirmed} messages fitted`);
  return confirmed;
}

/** Takes every free byte, as another program might, and returns the file's path. */
function fillWithForeignFile({ volume }) {
  const path = `${volume}/foreign`;
  assert.throws(() => writeFileSync(path, Buffer.alloc(DISK_BYTES)), { code: 'ENOSPC' });
  return path;
}

async function takesPublishesAgain({ topic, subscription }) {
  await waitFor('a publish to succeed', () => topic.publish(['again']));
  assert.deepEqual(texts(await subscription.pull(1)), ['again']);
}

// A broker that exits fails these tests, so each recovery is one without a restart.
for (const [title, size] of Object.entries({ 'a single broker': 1, 'one follower': 3 })) {
  describe(`the disk of ${title}`, { concurrency: 2 }, () => {
    async function start(t) {
      const cluster = await startWithSmallDisks(t, size, [size - 1], { shards: '1' });
      const full = cluster.members[size - 1];
      if (size > 1) assert.notEqual((await cluster.leaderOf(1)).nodeId, full.nodeId);
      return { cluster, full, ...(await cluster.members[0].queue({ ackDeadlineSeconds: 600 })) };
    }

    it('filled by publishes refuses more, until acks have freed it', async (t) => {
      const { cluster, full, topic, subscription } = await start(t);
      const doomed = await topic.subscribe();

      const confirmed = await fillByPublishing(topic, full);

      await doomed.delete();
      for (let i = 0; i < confirmed; i++) await subscription.ack(await subscription.pull(1));
      await cluster.backlogReaches(subscription, 0);
      await waitFor('room', async () => (await full.metric('tidings_broker_disk_full')) === 0);
      await takesPublishesAgain({ topic, subscription });
    });

    it('filled by another program refuses publishes, until that file is gone', async (t) => {
      const { cluster, full, topic, subscription } = await start(t);
      const doomed = await topic.subscribe();
      await topic.publishEach(numbered(20));

      const file = fillWithForeignFile(full);

      for (const member of cluster.members) {
        await waitFor(`broker ${member.nodeId} to know`, async () => {
          return (await member.view()).brokers.some(({ diskFull }) => diskFull);
        });
        await refused(member.via(topic).publish(['refused']), 'UNAVAILABLE', 'nearly full');
      }
      await doomed.delete();
      assert.deepEqual(texts(await full.via(subscription).drain()), numbered(20));
      await cluster.backlogReaches(subscription, 0);
      rmSync(file);
      await takesPublishesAgain({ topic, subscription });
      await cluster.settled();
    });
  });
}

it("an absent broker does not fill the others' disks, and is refilled when it returns", async (t) => {
  const cluster = await startWithSmallDisks(t, 3, [0, 1, 2]);
  const [first, second, absent] = cluster.members;
  const busy = await first.queue();
  const unread = await first.queue();
  await absent.stop();
  await unread.topic.publish(['missed']);

  for (let bytes = 0; bytes < 3 * DISK_BYTES; bytes += 4 * LARGE.data.length) {
    // Publishes may outrun the cleaner for a moment.
    await waitFor('room for a publish', () => busy.topic.publish([LARGE, LARGE, LARGE, LARGE]));
    await busy.subscription.ack(await busy.subscription.pull(4));
  }

  for (const { volume, nodeId } of [first, second]) {
    await waitFor(`the disk of broker ${nodeId} to be half empty`, () => {
      const { bfree, blocks } = statfsSync(volume);
      return bfree > blocks / 2;
    });
  }
  await cluster.start();
  assert.ok(holdsMessage(absent.volume, 'missed'));
  await cluster.backlogReaches(busy.subscription, 0);
  assert.deepEqual(texts(await absent.via(unread.subscription).pull(1)), ['missed']);
});
