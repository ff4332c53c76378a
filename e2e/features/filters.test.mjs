import assert from 'node:assert/strict';
import { it } from 'node:test';

import { numbered, refused } from '../broker/fixture.mjs';
import { ack, itWithEachClient } from './clients/app.mjs';
import { describeOnOneAndThree } from './fixture.mjs';
import { consume, figuresReach } from './messages.mjs';

const ORDERS = [
  { data: 'berlin', attributes: { region: 'eu-central', rush: '' } },
  { data: 'dublin', attributes: { region: 'eu-west', 'ship.to': 'größe "L"' } },
  { data: 'nowhere' },
  { data: 'ohio', attributes: { region: 'us-east', rush: 'yes' } },
];
const EUROPE = 'hasPrefix(attributes.region, "eu-")';

const MATCHES = {
  '': ['berlin', 'dublin', 'nowhere', 'ohio'],
  'attributes:rush': ['berlin', 'ohio'],
  'NOT attributes:region': ['nowhere'],
  'attributes.region = "eu-west"': ['dublin'],
  'attributes.region = "EU-WEST"': [],
  'attributes.region != "eu-west"': ['berlin', 'nowhere', 'ohio'],
  [`${EUROPE} AND -attributes:rush`]: ['dublin'],
  [`(${EUROPE} AND attributes:rush) OR attributes.rush = "yes"`]: ['berlin', 'ohio'],
  'attributes."ship.to" = "gr\\u00f6ße \\"L\\""': ['dublin'],
  'hasSuffix(attributes.region, "st")': ['dublin', 'ohio'],
  'attributes.region : "-ea"': ['ohio'],
};

describeOnOneAndThree('a filter', (brokers) => {
  itWithEachClient(brokers, 'lets only the matching messages through', async (app) => {
    const { topic, subscription } = await app.queue({ filter: EUROPE });
    const subscriber = await app.subscribe(subscription, ack);

    await app.publish(topic, ORDERS);

    await figuresReach(subscription, { messages: 0, received: 2, acked: 2, filtered: 2 });
    assert.deepEqual(subscriber.texts.sort(), ['berlin', 'dublin']);
  });

  itWithEachClient(brokers, 'is refused with the position of its mistake', async (app) => {
    const filter = 'attributes:a AND attributes:b OR attributes:c';

    await refused(app.queue({ filter }), 'INVALID_ARGUMENT', 'at position 31, near "OR attr');
  });

  itWithEachClient(brokers, 'cannot be changed', async (app) => {
    const { subscription } = await app.queue({ filter: EUROPE });

    const changing = app.update(subscription, { filter: 'attributes:rush' });

    await refused(changing, 'INVALID_ARGUMENT', 'filter');
    assert.equal((await subscription.get()).filter, EUROPE);
  });

  it('follows the grammar, each on its own subscription of one topic', async () => {
    const topic = await brokers.topic();
    const filters = Object.keys(MATCHES);
    const subscriptions = await Promise.all(filters.map((filter) => topic.subscribe({ filter })));

    await topic.publish(ORDERS);

    const drained = await Promise.all(
      subscriptions.map((each, i) => consume(each, MATCHES[filters[i]].length)),
    );
    assert.deepEqual(Object.fromEntries(filters.map((f, i) => [f, drained[i]])), MATCHES);
  });

  it('is refused at the character where it goes wrong', async () => {
    const topic = await brokers.topic();
    // The mistake follows the bar.
    const mistakes = [
      'attributes:a |and attributes:b',
      '|"x" = attributes.a',
      'attributes.a = |attributes.b',
      '(attributes.a = "größe"|',
    ];

    for (const mistake of mistakes) {
      const creating = topic.subscribe({ filter: mistake.replace('|', '') });
      await refused(creating, 'INVALID_ARGUMENT', `at position ${mistake.indexOf('|') + 1},`);
    }
  });

  it('has at most 256 bytes', async () => {
    const topic = await brokers.topic();
    const ofBytes = (bytes) => `attributes.k = "é${'x'.repeat(bytes - 19)}"`;

    await topic.subscribe({ filter: ofBytes(256) });
    await refused(topic.subscribe({ filter: ofBytes(257) }), 'INVALID_ARGUMENT', '256');
  });

  it('never counts the other messages as backlog, not for a moment', async () => {
    const { topic, subscription } = await brokers.queue({ filter: EUROPE });
    const watch = brokers.api.watchBacklog();

    await topic.publishEach(numbered(100));

    await figuresReach(subscription, { messages: 0, received: 0, filtered: 100 });
    assert.deepEqual(await subscription.backlogReaches(0), { messages: 0, bytes: 0, age: 0 });
    const reported = watch.responses
      .flatMap(({ changed }) => changed)
      .filter((each) => each.subscription === subscription.name)
      .flatMap(({ regions }) => regions);
    assert.ok(reported.length > 0 && reported.every(({ messages, bytes }) => !messages && !bytes));
    watch.call.cancel();
  });

  it('applies to a seek to before its subscription was made', async () => {
    const topic = await brokers.topic({ messageRetentionDuration: { seconds: 600 } });
    await topic.publishEach(ORDERS);
    const subscription = await topic.subscribe({ filter: EUROPE });

    await subscription.seek({ time: { seconds: 1 } });

    await subscription.backlogReaches(2);
    assert.deepEqual(await consume(subscription, 2), ['berlin', 'dublin']);
  });

  it("applies to another subscription's snapshot, which holds what that one left out", async () => {
    const { topic, subscription: source } = await brokers.queue({ filter: 'attributes:rush' });
    const { name: snapshot } = await source.snapshot();
    await topic.publishEach(ORDERS);
    const subscription = await topic.subscribe({ filter: EUROPE });

    await subscription.seek({ snapshot });

    await subscription.backlogReaches(2);
    assert.deepEqual(await consume(subscription, 2), ['berlin', 'dublin']);
  });
});
