import assert from 'node:assert/strict';
import { it } from 'node:test';

import { numbered, refused, texts } from '../broker/fixture.mjs';
import { waitFor } from '../support/wait.mjs';
import { ack, itWithEachClient } from './clients/app.mjs';
import { describeOnOneAndThree } from './fixture.mjs';
import { startInbox } from './inbox.mjs';
import { consume, figuresReach, nothingComes } from './messages.mjs';

/** Starts a Pull that finds nothing, and gives it time to reach the subscription's leaders. */
async function waitingPull(subscription, assertOutcome) {
  const outcome = assertOutcome(subscription.call('Pull', { maxMessages: 1 }));
  await nothingComes(subscription);
  return { outcome };
}

describeOnOneAndThree('detaching a subscription', (brokers) => {
  const refusedAsDetached = (call) => refused(call, 'FAILED_PRECONDITION', 'detached');

  itWithEachClient(brokers, 'ends its subscribers, and spares its siblings', async (app) => {
    const { topic, subscription } = await app.queue();
    const sibling = await topic.subscribe();
    const subscriber = await app.subscribe(subscription);
    await app.publish(topic, ['before']);
    await subscriber.receive(1);

    await app.detach(subscription);

    await refusedAsDetached(subscriber.failure());
    await refusedAsDetached((await app.subscribe(subscription)).failure());
    await app.publish(topic, ['after']);
    assert.deepEqual(await consume(sibling, 2), ['after', 'before']);
  });

  it('drops its backlog for good, and takes it off its topic', async () => {
    const { topic, subscription } = await brokers.queue();
    const sibling = await topic.subscribe();
    await topic.publishEach(numbered(8));
    await subscription.pull(2);
    await figuresReach(subscription, { messages: 8 });

    await subscription.call('DetachSubscription');

    await topic.publishEach(numbered(8));
    await figuresReach(sibling, { messages: 16 });
    await figuresReach(subscription, { messages: 0, bytes: 0, leasedMessages: 0, received: 8 });
    const listed = await brokers.call('ListTopicSubscriptions', { topic: topic.name });
    assert.deepEqual(listed.subscriptions, [sibling.name]);
  });

  it('leaves only reading, updating and deleting it', async () => {
    const { topic, subscription } = await brokers.queue();
    await topic.publish(['x']);
    const stream = subscription.stream();
    const received = await stream.receive(1);
    const waiting = await waitingPull(subscription, refusedAsDetached);

    await subscription.call('DetachSubscription');

    await waiting.outcome;
    assert.match(await stream.ended(), /^FAILED_PRECONDITION.*detached/);
    await refusedAsDetached(subscription.pullNow());
    await refusedAsDetached(subscription.ack(received));
    await refusedAsDetached(subscription.setDeadline(received, 10));
    await refusedAsDetached(subscription.seek({ time: { seconds: 1 } }));
    await refusedAsDetached(subscription.snapshot());
    await refusedAsDetached(subscription.call('DetachSubscription'));
    await subscription.update(['labels'], { labels: { state: 'retired' } });
    const { detached, labels } = await subscription.get();
    assert.deepEqual({ detached, labels }, { detached: true, labels: { state: 'retired' } });
    await subscription.delete();
    await refused(subscription.call('DetachSubscription'), 'NOT_FOUND', subscription.name);
  });
});

describeOnOneAndThree('switching to push', (brokers) => {
  const refusedAsPush = (call) => refused(call, 'FAILED_PRECONDITION', 'push');

  itWithEachClient(brokers, 'ends subscribers, until it is switched back', async (app, t) => {
    const { pushEndpoint, pushed } = await startInbox(t, brokers);
    const { topic, subscription } = await app.queue();
    const first = await app.subscribe(subscription, ack);
    await app.publish(topic, ['pulled']);
    await figuresReach(subscription, { acked: 1 });

    await app.modifyPushConfig(subscription, { pushEndpoint });
    await refusedAsPush(first.failure());
    await app.publish(topic, ['pushed']);
    await figuresReach(subscription, { acked: 2 });

    await app.modifyPushConfig(subscription, {});
    await app.publish(topic, ['pulled again']);
    const second = await app.subscribe(subscription, ack);
    await figuresReach(subscription, { acked: 3 });

    assert.deepEqual(
      [first.texts, pushed, second.texts],
      [['pulled'], ['pushed'], ['pulled again']],
    );
  });

  it('refuses pulls but not Peek, and keeps the backlog both ways', async (t) => {
    const { pushEndpoint, pushed } = await startInbox(t, brokers, 503);
    const { topic, subscription } = await brokers.queue();
    await topic.publish(['x']);
    const held = await subscription.pull(1);
    const waiting = await waitingPull(subscription, refusedAsPush);

    await subscription.update(['push_config'], { pushConfig: { pushEndpoint } });

    await waiting.outcome;
    await refusedAsPush(subscription.pullNow());
    assert.match(await subscription.stream().ended(), /^FAILED_PRECONDITION.*push/);
    assert.equal((await subscription.call('Peek', { maxMessages: 10 })).messages.length, 1);
    await subscription.setDeadline(held, 0);
    await waitFor('a push', () => pushed.includes('x'));
    await subscription.update(['push_config']);
    assert.deepEqual(texts(await subscription.pull(1)), ['x']);
  });
});
