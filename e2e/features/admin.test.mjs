import assert from 'node:assert/strict';
import { it } from 'node:test';

import { numbered, refused, texts, toMillis } from '../broker/fixture.mjs';
import { describeOnOneAndThree } from './fixture.mjs';
import { consume, deadLetterQueue, failRepeatedly, figuresReach, keyed, run } from './messages.mjs';

const dataOf = (messages) => messages.map(({ data }) => String(data));

async function peekPages(subscription, maxMessages, pageToken) {
  const pages = [];
  do {
    const page = await subscription.call('Peek', { maxMessages, pageToken });
    pages.push(page.messages);
    pageToken = page.nextPageToken;
  } while (pageToken);
  return pages;
}

const peekAll = async (subscription) => dataOf((await peekPages(subscription, 1000)).flat());

describeOnOneAndThree('Admin', (brokers) => {
  it('peeks in pages, oldest first, and leases nothing', async () => {
    const { deadLetterPolicy } = await deadLetterQueue(brokers);
    const { topic, subscription } = await brokers.queue({ deadLetterPolicy });
    await topic.publishEach(numbered(25).map((data) => ({ data, orderingKey: data })));

    const pages = await peekPages(subscription, 10);

    const sizes = pages.map(({ length }) => length);
    assert.deepEqual(sizes, [10, 10, 5]);
    const times = pages.flat().map(({ publishTime }) => toMillis(publishTime));
    assert.ok(times.every((time, i) => i === 0 || time >= times[i - 1]));
    const received = await subscription.pull(25);
    assert.ok(received.every(({ deliveryAttempt }) => deliveryAttempt === 1));
    assert.deepEqual(new Set(pages.flat()), new Set(received.map(({ message }) => message)));
  });

  it('peeks at leased, delayed and blocked messages, but not acked or filtered ones', async () => {
    const { topic, subscription } = await brokers.queue({
      filter: 'NOT attributes:skip',
      enableMessageOrdering: true,
      retainAckedMessages: true,
      ackDeadlineSeconds: 600,
      retryPolicy: { minimumBackoff: { seconds: 600 } },
    });
    await topic.publish(['acked', { data: 'filtered', attributes: { skip: '' } }]);
    await consume(subscription, 1);
    await topic.publish(keyed('delayed', 0, 3));
    await failRepeatedly(subscription, 1);
    await topic.publish(['leased']);
    assert.deepEqual(texts(await subscription.pull(1)), ['leased']);

    assert.deepEqual((await peekAll(subscription)).sort(), [...run('delayed', 0, 3), 'leased']);
  });

  it('skips nothing when a page is acked before the next is peeked', async () => {
    const { topic, subscription } = await brokers.queue();
    await topic.publish(numbered(6));
    const first = await subscription.call('Peek', { maxMessages: 3 });

    await subscription.ack(await subscription.pull(3));

    const rest = await peekPages(subscription, 3, first.nextPageToken);
    assert.deepEqual(dataOf([first.messages, ...rest].flat()), numbered(6));
  });

  it('bounds a peeked page at 1,000 messages and about 3 MiB', async () => {
    const { topic, subscription } = await brokers.queue();
    await topic.publish(numbered(1000));
    await topic.publish(Array(5).fill({ data: Buffer.alloc(1 << 20) }));

    const pages = await peekPages(subscription, 5000);

    assert.equal(pages.flat().length, 1005);
    for (const page of pages) {
      assert.ok(page.length <= 1000);
      assert.ok(page.reduce((bytes, { data }) => bytes + data.length, 0) < 4 << 20);
    }
  });

  it('peeks at an empty backlog, and refuses a bad request', async () => {
    const { subscription } = await brokers.queue();
    const peek = (fields) => subscription.call('Peek', { maxMessages: 1, ...fields });

    assert.deepEqual(await peekPages(subscription, 1), [[]]);
    await refused(peek({ maxMessages: 0 }), 'INVALID_ARGUMENT', 'max_messages');
    await refused(peek({ pageToken: 'page 2' }), 'INVALID_ARGUMENT', 'page_token');
    await subscription.delete();
    await refused(peek(), 'NOT_FOUND', subscription.name);
  });

  it('accounts for every message in the totals, on every broker', async () => {
    const { deadLetterPolicy } = await deadLetterQueue(brokers);
    const { topic, subscription } = await brokers.queue({
      filter: 'NOT attributes:skip',
      retainAckedMessages: true,
      ackDeadlineSeconds: 600,
      deadLetterPolicy,
    });
    await topic.publish(['poison']);
    await failRepeatedly(subscription, 5);
    await topic.publishEach(Array(7).fill({ attributes: { skip: '' } }));
    await topic.publishEach(numbered(10));
    await subscription.ack((await subscription.pull(6)).slice(2));

    const gauges = { messages: 6, leasedMessages: 2, delayedMessages: 0 };
    const totals = { received: 11, filtered: 7, acked: 4, expired: 0, deadLettered: 1 };
    await Promise.all(
      brokers.members.map(() => figuresReach(subscription, { ...gauges, ...totals })),
    );
  });

  it('counts a replayed message as acked again, but not as received', async () => {
    const { topic, subscription } = await brokers.queue({ retainAckedMessages: true });
    await topic.publishEach(numbered(8));
    await consume(subscription, 8);

    await subscription.seek({ time: { seconds: 1 } });

    await figuresReach(subscription, { messages: 8, retainedAckedMessages: 0, acked: 8 });
    await consume(subscription, 8);
    await figuresReach(subscription, { messages: 0, received: 8, acked: 16 });
  });
});
