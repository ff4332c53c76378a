import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { waitFor } from '../support/wait.mjs';
import { Fixture, numbered, toMillis } from './fixture.mjs';

// A message with only data, of under 128 bytes, is encoded with a tag and a length in front.
const encodedBytes = (data) => data.length + 2;

describe('the backlog gauges', { concurrency: true }, () => {
  const fixture = Fixture.forSuite({ region: 'eu' });

  it("have Google's names and labels, and read 0 when empty", async () => {
    const topic = await fixture.topic({ name: 'projects/source/topics/orders' });
    await topic.subscribe({ name: 'projects/shop/subscriptions/billing' });
    const labels = '{project_id="shop",topic_id="orders",subscription_id="billing",region="eu"}';

    await waitFor('the three series', async () => {
      const lines = (await (await fixture.broker.get('/metrics')).text()).split('\n');
      assert.deepEqual(
        lines.filter((line) => line.includes('"billing"') && line.includes('unacked')),
        [
          `pubsub_subscription_num_unacked_messages_by_region${labels} 0`,
          `pubsub_subscription_unacked_bytes_by_region${labels} 0`,
          `pubsub_subscription_oldest_unacked_message_age_by_region${labels} 0`,
        ],
      );
      return true;
    });
  });

  it('count messages and bytes exactly, leased ones included', async () => {
    const { topic, subscription } = await fixture.queue({ ackDeadlineSeconds: 600 });
    const sibling = await topic.subscribe();
    const batches = numbered(6).map(() => numbered(20).map((_, i) => 'x'.repeat(i + 1)));
    const total = (all) => all.reduce((sum, data) => sum + encodedBytes(data), 0);
    await Promise.all(batches.map((batch) => topic.publish(batch)));
    const received = await subscription.pull(120);
    const kept = received.filter((_, i) => i % 3 === 1);

    await subscription.ack(received.filter((each) => !kept.includes(each)));

    const { bytes } = await subscription.backlogReaches(40);
    assert.equal(bytes, total(kept.map(({ message }) => message.data)));
    assert.equal((await sibling.backlogReaches(120)).bytes, total(batches.flat()));

    await subscription.ack(kept);
    assert.deepEqual(await subscription.backlogReaches(0), { messages: 0, bytes: 0, age: 0 });
  });

  it('give the age of the oldest unacked message in seconds', async () => {
    const { topic, subscription } = await fixture.queue({ ackDeadlineSeconds: 600 });
    await topic.publish(['old']);
    const old = await subscription.pull(1);
    await waitFor('an age of a second', async () => (await subscription.gauges()).age >= 1);
    assert.ok(Date.now() + 1 - toMillis(old[0].message.publishTime) >= 1000);

    const start = Date.now();
    await topic.publish(['new']);
    await subscription.backlogReaches(2);
    await subscription.ack(old);

    const { age } = await subscription.backlogReaches(1);
    assert.ok(age * 1000 <= Date.now() + 1 - start, `the age is still ${age}`);
  });

  it('escape a project id, and mark a deleted topic', async () => {
    const topic = await fixture.topic({ name: 'projects/a"\\\n{ö}/topics/orders' });
    await topic.subscribe({ name: `${topic.project}/subscriptions/odd` });

    await topic.delete();

    const labels = String.raw`{project_id="a\"\\\n{ö}",topic_id="_deleted-topic_",subscription_id="odd",`;
    await waitFor('the series', async () =>
      (await (await fixture.broker.get('/metrics')).text()).includes(labels),
    );
  });

  it('go with their subscription', async () => {
    const { subscription } = await fixture.queue();
    await subscription.backlogReaches(0);

    await subscription.delete();

    await subscription.backlogReaches(undefined);
  });

  it('are left to the operator by --no-backlog-metrics', async (t) => {
    const quiet = await Fixture.forTest(t).start({ 'no-backlog-metrics': true });
    await quiet.queue();
    const watch = quiet.api.watchBacklog();
    await waitFor('a backlog', () => watch.responses.some(({ changed }) => changed.length > 0));

    const response = await quiet.broker.get('/metrics');

    assert.equal(response.status, 200);
    assert.doesNotMatch(await response.text(), /_by_region/);
  });
});

describe('Admin.WatchBacklog', () => {
  const fixture = Fixture.forSuite({ region: 'eu' });

  /** Waits until the last word about `subscription` satisfies `condition`. */
  const reported = (watch, subscription, condition) =>
    waitFor(
      'a backlog update',
      () => {
        const last = watch.responses
          .flatMap(({ changed }) => changed)
          .findLast((each) => each.subscription === subscription.name);
        return condition(last) && last;
      },
      { intervalMs: 5, timeoutMs: 20_000 },
    );
  const holds = (count) => (backlog) => (backlog.regions[0].messages ?? 0) === count;

  it('starts with every subscription, then follows each change', async () => {
    const { topic, subscription } = await fixture.queue();
    const sibling = await topic.subscribe();
    const watch = fixture.api.watchBacklog();
    const first = await waitFor('the first update', () => watch.responses[0]);
    assert.deepEqual(
      first.changed.map((each) => each.subscription).sort(),
      [subscription.name, sibling.name].sort(),
    );

    await topic.publish(['abc']);
    const received = await subscription.pull(1);
    const oldestPublishTime = received[0].message.publishTime;
    const gauges = { messages: 1, bytes: encodedBytes('abc'), leasedMessages: 1 };
    assert.deepEqual(await reported(watch, subscription, (b) => b.regions[0].leasedMessages), {
      subscription: subscription.name,
      topic: topic.name,
      regions: [{ region: 'eu', ...gauges, oldestPublishTime, totals: { received: 1 } }],
    });

    await subscription.ack(received);
    const settled = (backlog) => holds(0)(backlog) && !backlog.regions[0].leasedMessages;
    assert.deepEqual((await reported(watch, subscription, settled)).regions, [
      { region: 'eu', totals: { received: 1, acked: 1 } },
    ]);

    await reported(watch, await topic.subscribe(), holds(0));
    await topic.delete();
    await reported(watch, sibling, (backlog) => backlog.topic === '_deleted-topic_');
    await sibling.delete();
    await waitFor('the removal', () => watch.responses.some((u) => u.removed[0] === sibling.name));
  });

  it("sends the broker's time while nothing changes", async () => {
    const start = Date.now();
    const watch = fixture.api.watchBacklog();

    const { changed, removed, time } = await waitFor('four updates', () => watch.responses[3]);

    assert.deepEqual([changed, removed], [[], []]);
    assert.ok(toMillis(time) > start && toMillis(time) <= Date.now() + 1);
  });
});
