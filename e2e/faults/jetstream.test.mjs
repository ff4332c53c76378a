// The ways in which NATS JetStream lost confirmed writes in public tests, each tried under load.

import assert from 'node:assert/strict';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { describe, it } from 'node:test';

import { filesIn, flipBit, writtenBytes } from '../support/volume-files.mjs';
import { waitFor } from '../support/wait.mjs';
import { repaired } from './faults.mjs';
import { Trial } from './trial.mjs';

describe("JetStream's failures", { concurrency: 2 }, () => {
  // SIGKILL spares the page cache, so the sync itself is tested in broker/simulation/.
  it('lazy sync: confirmed writes outlive SIGKILL of all brokers at once', async (t) => {
    const trial = await Trial.forTest(t);

    await trial.workload.create(await trial.workload.create());
    await trial.cluster.stop('SIGKILL');
    await trial.cluster.start();

    await trial.assertNothingLost();
  });

  it('lazy sync, planted: the run catches volumes that forget their latest writes', async (t) => {
    const trial = await Trial.forTest(t);
    const { cluster, workload } = trial;
    const copies = mkdtempSync('/var/tmp/tidings-test-');
    t.after(() => rmSync(copies, { recursive: true }));
    await cluster.stop('SIGKILL');
    for (const { broker, nodeId } of cluster.active) {
      cpSync(broker.dataDir, `${copies}/${nodeId}`, { recursive: true });
    }
    await cluster.start();
    await workload.create();
    await workload.progress();

    await cluster.stop('SIGKILL');
    for (const member of cluster.active) {
      member.wipe();
      cpSync(`${copies}/${member.nodeId}`, member.broker.dataDir, { recursive: true });
    }
    await cluster.start();

    const rules = new Set((await trial.judge()).map(({ rule }) => rule));
    assert.ok(rules.has('lost') && rules.has('vanished'), `it found only: ${[...rules]}`);
  });

  it('a corrupt minority: a damaged broker and one that is behind lose nothing', async (t) => {
    const trial = await Trial.forTest(t);
    const { cluster, workload } = trial;
    const [damaged, behind, intact] = cluster.members;
    await behind.stop('SIGKILL');
    await workload.progress([damaged, intact]);
    await Promise.all([damaged.stop('SIGKILL'), intact.stop('SIGKILL')]);
    damaged.damaged = true;
    for (const { path } of filesIn(`${damaged.volume}/segments`)) {
      const bytes = writtenBytes(path);
      for (const share of [0.5, 0.9, 0.99]) flipBit(path, Math.floor(bytes * share));
    }

    // These two are a majority, and neither has all that was confirmed.
    damaged.launch();
    behind.launch();
    await Promise.all([damaged.answers(), behind.answers()]);
    await workload.client.create(behind);
    intact.launch();
    await repaired(cluster, damaged);

    await trial.assertNothingLost();
  });

  it('clean-up of "orphaned" data: a broker that lost its catalog deletes nothing', async (t) => {
    const trial = await Trial.forTest(t);
    const { cluster, workload } = trial;
    const amnesiac = await cluster.leaderOf(0);
    await cluster.stop('SIGKILL');
    const segmentBytes = () =>
      filesIn(amnesiac.volume)
        .filter(({ path }) => path.endsWith('.segment'))
        .reduce((sum, { path }) => sum + writtenBytes(path), 0);
    const before = segmentBytes();
    amnesiac.damaged = true;
    rmSync(`${amnesiac.volume}/index`, { recursive: true });

    amnesiac.launch();
    await amnesiac.answers();
    assert.equal(await workload.client.create(amnesiac), undefined);
    assert.ok(segmentBytes() >= before, 'it deleted messages before it had them again');
    await cluster.start();
    await repaired(cluster, amnesiac);

    await trial.assertNothingLost();
  });

  it('membership changes: SIGKILL of all while growing and while shrinking', async (t) => {
    const trial = await Trial.forTest(t);
    const { cluster } = trial;
    const [first] = cluster.members;

    await cluster.provide(5);
    for (const member of cluster.members.slice(3)) member.launch();
    const moving = async () =>
      (await first.view()).groups.some(
        ({ id, replicas }) => id > 0 && replicas.some(({ nodeId }) => nodeId >= 3),
      );
    await waitFor('a replica to begin moving', moving, { intervalMs: 5 });
    await cluster.stop('SIGKILL');
    await cluster.start();

    await first.resize(3);
    await cluster.stop('SIGKILL');
    for (const member of cluster.active) member.launch();
    await cluster.resize(3);

    await trial.assertNothingLost();
  });
});
