import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { numbered, refused, texts } from '../broker/fixture.mjs';
import { waitFor } from '../support/wait.mjs';
import { failsAsStale } from './ack-failures.mjs';
import { APP_TEST, App, CLIENTS, ack } from './clients/app.mjs';
import { Brokers } from './fixture.mjs';
import {
  consume,
  deadLetterQueue,
  failRepeatedly,
  figuresReach,
  keyed,
  nothingComes,
  run,
  sequence,
} from './messages.mjs';

const ORDERED = { enableMessageOrdering: true, ackDeadlineSeconds: 600 };
const ONCE = { enableExactlyOnceDelivery: true, ackDeadlineSeconds: 600 };
const KEYS = run('key', 0, 4);

function declareTests(size) {
  /** Declares a test with brokers of its own, whose only shard's leader it can kill. */
  function itSurvives(title, test) {
    it(title, APP_TEST, async (t) => {
      const brokers = new Brokers(size, { shards: '1' });
      try {
        await brokers.start();
        await test({ t, brokers, crash: await brokers.planLeaderCrash() });
      } finally {
        t.after(() => brokers.remove()); // after the subscribers have closed
      }
    });
  }

  for (const name of CLIENTS) {
    itSurvives(`keeps each key in order (${name})`, async ({ t, brokers, crash }) => {
      const app = new App(name, brokers, t);
      const { topic, subscription } = await app.queue(ORDERED);
      const publish = (from, to) => app.publish(topic, KEYS.map((k) => keyed(k, from, to)).flat());
      let acking = false;
      const subscriber = await app.subscribe(subscription, (message) => acking && message.ack());
      await publish(0, 10);
      await figuresReach(subscription, { leasedMessages: KEYS.length * 10 });
      await subscriber.receive(KEYS.length);

      const crashing = crash();
      acking = true;
      await Promise.all([crashing, publish(10, 30), ...subscriber.messages.map(ack)]);
      await publish(30, 60);

      // A publisher's retry may repeat messages, and so may an ack that was lost.
      const firstArrivals = () => [...new Set(subscriber.texts)];
      await waitFor('every message', () => firstArrivals().length === KEYS.length * 60);
      for (const key of KEYS) {
        const ofKey = firstArrivals().filter((text) => text.startsWith(key));
        assert.deepEqual(ofKey, run(key, 0, 60));
      }
      assert.ifError(subscriber.error);
    });

    itSurvives(`keeps exactly-once leases and acks (${name})`, async ({ t, brokers, crash }) => {
      const app = new App(name, brokers, t);
      const { topic, subscription } = await app.queue(ONCE);
      await app.publish(topic, numbered(20));
      const subscriber = await app.subscribe(subscription);
      const early = (await subscriber.receive(20)).slice(0, 10);
      assert.deepEqual(await Promise.all(early.map(ack)), Array(10).fill('SUCCESS'));

      await crash();

      await topic.publish(['new']);
      const late = (await subscriber.receive(21)).slice(10);
      assert.deepEqual(await Promise.all(late.map(ack)), Array(11).fill('SUCCESS'));
      await figuresReach(subscription, { messages: 0, acked: 21 });
      assert.deepEqual(subscriber.texts.sort(), [...numbered(20), 'new']);
    });
  }

  itSurvives('keeps a key with its holder, and then in order', async ({ brokers, crash }) => {
    const { topic, subscription } = await brokers.queue(ORDERED);
    await topic.publish(keyed('k', 0, 5));
    const received = await subscription.pull(5);
    await subscription.ack([received[0], received[3]]);

    await crash();

    const other = subscription.stream();
    await topic.publish(keyed('k', 5, 6));
    await topic.publish(keyed('free', 0, 1));
    assert.deepEqual(sequence(await other.receive(1)), ['free-0']);
    await subscription.setDeadline([received[1]], 0);
    assert.deepEqual(sequence(await other.receive(6)), ['free-0', ...run('k', 1, 6)]);
  });

  itSurvives('honours only the newest exactly-once ack ids', async ({ brokers, crash }) => {
    const { topic, subscription } = await brokers.queue(ONCE);
    await topic.publish(['acked', 'leased', 'nacked later']);
    const [acked, stale, nackedLater] = await subscription.pull(3);
    await subscription.ack([acked]);
    await subscription.setDeadline([stale], 0);
    const leased = await subscription.pull(1);

    await crash();

    await nothingComes(subscription);
    await failsAsStale(subscription.ack([stale]), stale);
    await subscription.ack([acked]);
    await subscription.setDeadline(leased, 600);
    await subscription.ack(leased);
    await subscription.setDeadline([nackedLater], 0);
    assert.deepEqual(texts(await subscription.pull(1)), ['nacked later']);
    await failsAsStale(subscription.ack([nackedLater]), nackedLater);
  });

  itSurvives('keeps attempts, totals, filters and detachment', async ({ brokers, crash }) => {
    const { deadLetters, deadLetterPolicy } = await deadLetterQueue(brokers);
    const filter = 'NOT attributes:skip';
    const skipped = { attributes: { skip: '' } };
    const fields = { filter, deadLetterPolicy, ackDeadlineSeconds: 600 };
    const { topic, subscription } = await brokers.queue(fields);
    const detached = await topic.subscribe();
    await topic.publish(['poison', skipped]);
    await failRepeatedly(subscription, 3);
    await subscription.pull(1);
    await detached.call('DetachSubscription');
    await topic.publish(['acked']);
    await consume(subscription, 1); // An ack is stored no sooner than the failures before it.

    await crash();

    await topic.publish([skipped]);
    const attempts = (await failRepeatedly(subscription, 2)).map((each) => each.deliveryAttempt);
    assert.deepEqual(attempts, [4, 5]);
    assert.deepEqual(texts(await deadLetters.pull(1)), ['poison']);
    const totals = { received: 2, filtered: 2, acked: 1, deadLettered: 1 };
    await figuresReach(subscription, { messages: 0, ...totals });
    await refused(detached.pullNow(), 'FAILED_PRECONDITION', 'detached');
  });
}

describe('SIGKILL', { concurrency: true }, () => {
  describe('of the only broker', { concurrency: 3 }, () => declareTests(1));
  describe('of the leader of three', { concurrency: 2 }, () => declareTests(3));
});
