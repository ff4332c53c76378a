import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { describe, it } from 'node:test';

import { numbered, refused, texts } from '../broker/fixture.mjs';
import { BrokerCluster } from '../support/broker-cluster.mjs';
import { damageMessage, holdsMessage } from '../support/volume-files.mjs';
import { waitFor } from '../support/wait.mjs';

const MESSAGES = numbered(20, 'payload-');

const refusedAsForeign = (member) =>
  waitFor(`broker ${member.nodeId} to be refused`, () =>
    member.broker.logLines.some((line) => line.includes('a broker of another cluster')),
  );

describe('volumes', { concurrency: 3 }, () => {
  for (const signal of ['SIGTERM', 'SIGKILL']) {
    it(`with different records damaged after ${signal} mend each other`, async (t) => {
      const cluster = await BrokerCluster.forTest(t).start();
      const [first, second, absent] = cluster.members;
      const { topic, subscription } = await first.queue();
      await absent.stop(); // so that the two damaged copies are the only ones
      for (const text of MESSAGES) await topic.publish([text]);
      await Promise.all([first.stop(signal), second.stop(signal)]);
      damageMessage(first.volume, MESSAGES[3]);
      damageMessage(second.volume, MESSAGES[11]);

      await cluster.start();

      assert.deepEqual(texts(await absent.via(subscription).pull(20)), MESSAGES);
      for (const member of cluster.members) {
        await waitFor(`broker ${member.nodeId} to hold every message`, () =>
          MESSAGES.every((text) => holdsMessage(member.volume, text)),
        );
      }
    });
  }

  it('are scrubbed after a start, which mends a record that nobody reads', async (t) => {
    const cluster = await BrokerCluster.forTest(t).start();
    const [member] = cluster.members;
    const { topic } = await member.queue();
    for (const text of MESSAGES) await topic.publish([text]);
    await member.stop();
    damageMessage(member.volume, MESSAGES[7]);

    await member.start();

    await waitFor('the repair', async () => {
      assert.equal(await member.metric('tidings_records_damaged_total'), 1);
      assert.equal(await member.metric('tidings_records_repaired_total'), 1);
      return holdsMessage(member.volume, MESSAGES[7]);
    });
  });

  it('are scrubbed again if the brokers with sound copies were away', async (t) => {
    const cluster = await BrokerCluster.forTest(t).start();
    const [member] = cluster.members;
    const { topic } = await member.queue();
    for (const text of MESSAGES) await topic.publish([text]);
    await member.stop();
    await cluster.stop();
    damageMessage(member.volume, MESSAGES[7]);
    member.launch();
    await waitFor('a scrub that leaves the damage', () =>
      member.broker.logLines.some((line) => line.includes('"left_damage":"true"')),
    );

    await cluster.start();

    await waitFor('the repair', () => holdsMessage(member.volume, MESSAGES[7]));
  });

  for (const size of [1, 3]) {
    it(`of another cluster of ${size} are refused, and keep their data`, async (t) => {
      const [cluster, other] = await Promise.all(
        [3, size].map((each) => BrokerCluster.forTest(t).start(each)),
      );
      const [owner] = other.members;
      const { id } = await owner.view();
      const theirs = await owner.queue();
      await theirs.topic.publish(['theirs']);
      await waitFor('its copy', () => holdsMessage(owner.volume, 'theirs'));
      const [host, first, second] = cluster.members;
      const ours = await first.queue();
      await Promise.all([other.stop(), host.stop()]);
      host.wipe();
      cpSync(owner.broker.dataDir, host.broker.dataDir, { recursive: true });

      host.launch();

      await refusedAsForeign(host);
      await ours.topic.publish(['not for them']);
      assert.deepEqual(texts(await second.via(ours.subscription).pull(1)), ['not for them']);
      await refused(first.via(theirs.topic).get(), 'NOT_FOUND', 'orders');
      // The volume of a single broker is a quorum, and is ready until it has heard both others.
      if (size === 1) await waitFor('/readyz to fail', async () => !(await host.isReady()));
      assert.equal(await host.isReady(), false);
      await host.stop('SIGKILL');
      assert.equal(holdsMessage(host.volume, 'not for them'), false);
      owner.wipe();
      cpSync(host.broker.dataDir, owner.broker.dataDir, { recursive: true });
      await owner.start({ 'sole-survivor': `${id}/0` });
      assert.deepEqual(texts(await theirs.subscription.pull(1)), ['theirs']);
    });
  }

  it('that are empty wait for the one that is not, and found no new cluster', async (t) => {
    const cluster = await BrokerCluster.forTest(t).start();
    const emptied = cluster.members.slice(0, 2);
    const last = cluster.members[2];
    const { topic } = await last.queue();
    await topic.publish(['the only copy']);
    await cluster.stop();
    for (const member of emptied) member.wipe();

    for (const member of cluster.members) member.launch();

    await Promise.all(cluster.members.map((member) => member.answers()));
    await Promise.all(cluster.members.map((member) => refused(member.topic(), 'UNAVAILABLE', '')));
    assert.ok(holdsMessage(last.volume, 'the only copy'));
  });

  it('with --sole-survivor go on alone; emptied ones join and old ones do not', async (t) => {
    const cluster = await BrokerCluster.forTest(t).start();
    const [emptied, survivor, old] = cluster.members;
    const { id } = await cluster.settled();
    const { topic, subscription } = await survivor.queue();
    await topic.publishEach(MESSAGES);
    await subscription.ack(await subscription.pull(20));
    await topic.publish(['kept']);
    await waitFor('all copies', () => cluster.members.every((m) => holdsMessage(m.volume, 'kept')));
    await cluster.stop('SIGKILL');
    // Every broker gets the flag, as from a pod template.
    const flags = { 'sole-survivor': `${id}/1` };

    const newId = (await (await survivor.start(flags)).view()).id;

    assert.notEqual(newId, id);
    await topic.publish(['new']);
    emptied.wipe();
    old.launch(flags);
    await Promise.all([emptied.start(flags), refusedAsForeign(old)]);
    assert.equal(await old.isReady(), false);
    assert.ok(holdsMessage(old.volume, 'kept'));

    await Promise.all([old.stop('SIGKILL'), survivor.stop('SIGKILL')]);
    old.wipe();
    for (const member of [old, survivor]) member.launch(flags);
    assert.equal((await cluster.settled()).id, newId);
    assert.deepEqual(texts(await old.via(subscription).pull(2)), ['kept', 'new']);
    await cluster.backlogReaches(subscription, 2);
  });
});
