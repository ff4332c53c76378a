import assert from 'node:assert/strict';
import { it } from 'node:test';

import { numbered, refused, texts } from '../broker/fixture.mjs';
import { itWithEachClient } from './clients/app.mjs';
import { describeOnOneAndThree } from './fixture.mjs';
import {
  consume,
  deadLetterQueue,
  failRepeatedly,
  figuresReach,
  nothingComes,
} from './messages.mjs';

// A delay may end this much early. How late it ends depends on the machine, so the tests bound that
// only where a wrong delay would be minutes.
const EARLY_MS = 100;
const LONG_BACKOFF = { retryPolicy: { minimumBackoff: { seconds: 600 } } };

const duration = (ms) => ({ seconds: Math.floor(ms / 1000), nanos: (ms % 1000) * 1e6 });
const backoff = (minimumMs, maximumMs) => ({
  retryPolicy: { minimumBackoff: duration(minimumMs), maximumBackoff: duration(maximumMs) },
});

function assertWaited(start, ms) {
  const waited = performance.now() - start;
  assert.ok(waited >= ms - EARLY_MS, `it came back after ${waited} ms, not ${ms}`);
}

describeOnOneAndThree('a retry policy', (brokers) => {
  itWithEachClient(brokers, 'doubles the delay with each nack', async (app) => {
    const { topic, subscription } = await app.queue(backoff(400, 600_000));
    await app.publish(topic, ['x']);
    const subscriber = await app.subscribe(subscription);
    await subscriber.receive(1);

    for (const [i, delayMs] of [400, 800, 1600].entries()) {
      const start = performance.now();
      await subscriber.messages[i].nack();
      await subscriber.receive(i + 2);
      assertWaited(start, delayMs);
    }

    // Attempts are told only with a dead-letter policy.
    assert.ok(subscriber.messages.every(({ deliveryAttempt }) => deliveryAttempt === 0));
  });

  it('is absent by default, so that any broker has a message again at once', async () => {
    const { topic, subscription } = await brokers.queue();

    for (const text of numbered(30)) {
      await topic.publish([text]);
      const first = await subscription.pullNow();
      assert.deepEqual(texts(first), [text]);
      await subscription.setDeadline(first, 0);
      const second = await subscription.pullNow();
      assert.deepEqual(texts(second), [text]);
      await subscription.ack(second);
    }
  });

  it('stops doubling at the maximum', async () => {
    const { topic, subscription } = await brokers.queue(backoff(100, 200));
    await topic.publish(['x']);

    // Without the maximum, the last delay would outlast a pull.
    const start = performance.now();
    await failRepeatedly(subscription, 11);

    assertWaited(start, 100 + 9 * 200);
  });

  it('starts at once with a minimum of zero, then doubles from 100 ms', async () => {
    const { topic, subscription } = await brokers.queue(backoff(0, 600_000));
    await topic.publish(['x']);

    const start = performance.now();
    await failRepeatedly(subscription, 6);

    assertWaited(start, 0 + 100 + 200 + 400 + 800);
  });

  it('applies after an expired lease too', async () => {
    const { topic, subscription } = await brokers.queue(LONG_BACKOFF);
    await topic.publish(['x']);

    await subscription.setDeadline(await subscription.pull(1), 1);

    await figuresReach(subscription, { messages: 1, leasedMessages: 0, delayedMessages: 1 });
    await nothingComes(subscription);
  });

  it('delays only the message that failed, which a late ack still removes', async () => {
    const { topic, subscription } = await brokers.queue(LONG_BACKOFF);
    await topic.publish(['failing', 'next']);
    const failed = await failRepeatedly(subscription, 1);

    assert.deepEqual(await consume(subscription, 1), ['next']);
    await subscription.setDeadline(failed, 600); // a client's receipt, overtaken by its nack
    await figuresReach(subscription, { messages: 1, leasedMessages: 0, delayedMessages: 1 });
    await subscription.ack(failed);

    await figuresReach(subscription, { messages: 0, delayedMessages: 0, acked: 2 });
  });

  it('is forgotten by a seek, together with the attempts', async () => {
    const { deadLetterPolicy } = await deadLetterQueue(brokers);
    const { topic, subscription } = await brokers.queue({ ...LONG_BACKOFF, deadLetterPolicy });
    await topic.publish(['x']);
    await failRepeatedly(subscription, 1);

    await subscription.seek({ time: { seconds: 1 } });

    assert.equal((await subscription.pull(1))[0].deliveryAttempt, 1);
  });

  it('is added and removed by an update', async () => {
    const { topic, subscription } = await brokers.queue();
    await topic.publish(['delayed']);
    await failRepeatedly(subscription, 2);

    await subscription.update(['retry_policy'], LONG_BACKOFF);
    await failRepeatedly(subscription, 1);
    await figuresReach(subscription, { delayedMessages: 1 });
    await nothingComes(subscription);

    await subscription.update(['retry_policy']);
    await topic.publish(['at once']);
    assert.deepEqual(texts(await failRepeatedly(subscription, 2)), ['at once', 'at once']);
  });

  it("gets Google's defaults, and has its limits", async () => {
    const { topic, subscription } = await brokers.queue({ retryPolicy: {} });

    assert.deepEqual((await subscription.get()).retryPolicy, {
      minimumBackoff: { seconds: 10 },
      maximumBackoff: { seconds: 600 },
    });
    await refused(topic.subscribe(backoff(0, 601_000)), 'INVALID_ARGUMENT', 'maximum_backoff');
    await refused(topic.subscribe(backoff(2000, 1000)), 'INVALID_ARGUMENT', 'minimum_backoff');
  });
});
