// e2e/broker/seek.test.mjs has the finer points of seeking.

import assert from 'node:assert/strict';
import { it } from 'node:test';

import { DAY_SECONDS, numbered, refused } from '../broker/fixture.mjs';
import { waitFor } from '../support/wait.mjs';
import { ack, itWithEachClient } from './clients/app.mjs';
import { describeOnOneAndThree } from './fixture.mjs';
import { consume, figuresReach, nothingComes } from './messages.mjs';

const LONG_AGO = { time: { seconds: 1 } };
const TEN_MINUTES = { messageRetentionDuration: { seconds: 600 } };

/** Waits for the next whole second. The Node client sends a time's fraction in the wrong unit. */
async function nextSecond() {
  const instant = Math.ceil((Date.now() + 1) / 1000) * 1000;
  await waitFor('the clock to move', () => Date.now() > instant);
  return instant;
}

describeOnOneAndThree('retention and replay', (brokers) => {
  itWithEachClient(brokers, 'bring back retained acked messages from a time', async (app) => {
    const { topic, subscription } = await app.queue({ retainAckedMessages: true });
    const subscriber = await app.subscribe(subscription, ack);
    await app.publish(topic, numbered(10, 'early'));
    const timeMs = await nextSecond();
    await app.publish(topic, numbered(10, 'late'));
    await figuresReach(subscription, { messages: 0, retainedAckedMessages: 20 });

    await app.seek(subscription, { timeMs });

    await figuresReach(subscription, { messages: 0, acked: 30 });
    assert.deepEqual(subscriber.texts.slice(20).sort(), numbered(10, 'late'));
  });

  itWithEachClient(brokers, 'reach back before a subscription was made', async (app) => {
    const topic = await brokers.topic(TEN_MINUTES);
    await app.publish(topic, numbered(20));
    const subscription = await app.createSubscription(topic);
    await nothingComes(subscription);
    const subscriber = await app.subscribe(subscription, ack);

    await app.seek(subscription, { timeMs: Date.now() - DAY_SECONDS * 1000 });

    await figuresReach(subscription, { messages: 0, acked: 20 });
    assert.deepEqual(subscriber.texts.sort(), numbered(20));
  });

  itWithEachClient(brokers, "give a snapshot's messages to another subscription", async (app) => {
    const { topic, subscription: source } = await app.queue();
    await app.publish(topic, ['acked']);
    await consume(source, 1);
    await app.publish(topic, ['unacked']);
    const snapshot = await app.createSnapshot(source);
    await app.publish(topic, ['later']);
    await source.delete();
    const subscription = await app.createSubscription(topic);
    const subscriber = await app.subscribe(subscription, ack);

    await app.seek(subscription, { snapshot });

    await figuresReach(subscription, { messages: 0, acked: 2 });
    assert.deepEqual(subscriber.texts.sort(), ['later', 'unacked']);
  });

  itWithEachClient(brokers, "let a deleted topic's backlog be drained", async (app) => {
    const { topic, subscription } = await app.queue();
    await app.publish(topic, numbered(20));

    await topic.delete();

    await refused(app.publish(topic, ['late']), 'NOT_FOUND', topic.name);
    const subscriber = await app.subscribe(subscription, ack);
    await figuresReach(subscription, { topic: '_deleted-topic_', messages: 0, acked: 20 });
    assert.deepEqual(subscriber.texts.sort(), numbered(20));
  });

  it("keep a deleted topic's snapshots, but take no new one", async () => {
    const { topic, subscription } = await brokers.queue();
    const { name: snapshot } = await subscription.snapshot();
    await topic.publish(['old']);
    await consume(subscription, 1);

    await topic.delete();
    await (await brokers.topic({ name: topic.name })).publish(['of the namesake']);

    assert.equal((await brokers.call('GetSnapshot', { snapshot })).topic, '_deleted-topic_');
    await refused(subscription.snapshot(), 'FAILED_PRECONDITION', 'deleted');
    await subscription.seek({ snapshot });
    assert.deepEqual(await consume(subscription, 1), ['old']);
  });

  it('let go of acked messages when retain_acked_messages is switched off', async () => {
    const { topic, subscription } = await brokers.queue({ retainAckedMessages: true });
    await topic.publishEach(numbered(8));
    await consume(subscription, 8);
    await figuresReach(subscription, { retainedAckedMessages: 8 });

    await subscription.update(['retain_acked_messages']);

    await figuresReach(subscription, { retainedAckedMessages: 0 });
    await subscription.seek(LONG_AGO);
    await nothingComes(subscription);
  });

  it("follow the topic's retention from when it is set, for up to 31 days", async () => {
    const topic = await brokers.topic();
    const retain = (seconds) =>
      topic.update(['message_retention_duration'], { messageRetentionDuration: { seconds } });
    await topic.publish(['dropped']);

    await refused(retain(31 * DAY_SECONDS + 1), 'INVALID_ARGUMENT', 'message_retention_duration');
    await retain(31 * DAY_SECONDS);

    await topic.publish(['kept']);
    const subscription = await topic.subscribe();
    await subscription.seek(LONG_AGO);
    assert.deepEqual(await consume(subscription, 1), ['kept']);
  });
});
