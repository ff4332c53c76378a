import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { DAY_SECONDS, Fixture, newProject, numbered, refused, texts } from './fixture.mjs';

const HOUR = { seconds: 3600 };
const DEFAULTS = {
  ackDeadlineSeconds: 10,
  messageRetentionDuration: { seconds: 7 * DAY_SECONDS },
  expirationPolicy: { ttl: { seconds: 31 * DAY_SECONDS } },
  pushConfig: {},
  state: 'ACTIVE',
  messageTransforms: [],
};

describe('topics', { concurrency: true }, () => {
  const fixture = Fixture.forSuite();

  it('are created, read and deleted', async () => {
    const name = `${newProject()}/topics/Az09-_.~+%`;
    const fields = { name, labels: { team: 'größe' }, messageRetentionDuration: HOUR };
    const topic = await fixture.topic(fields);
    assert.deepEqual(await topic.get(), { ...fields, messageTransforms: [] });

    await topic.delete();
    await refused(topic.get(), 'NOT_FOUND', name);
    await refused(topic.delete(), 'NOT_FOUND', name);
    await refused(topic.update(['labels']), 'NOT_FOUND', name);
    await refused(topic.publish(['x']), 'NOT_FOUND', name);
    await refused(topic.subscribe(), 'NOT_FOUND', name);
    await refused(fixture.call('ListTopicSubscriptions', { topic: name }), 'NOT_FOUND', name);
    await refused(fixture.call('ListTopicSnapshots', { topic: name }), 'NOT_FOUND', name);
  });

  it('go to exactly one of many that create the same name', async () => {
    const name = `${newProject()}/topics/orders`;
    const attempts = numbered(20).map((by) => fixture.topic({ name, labels: { by } }));

    const results = await Promise.allSettled(attempts);

    const winner = results.findIndex(({ status }) => status === 'fulfilled');
    for (const lost of attempts.filter((_, i) => i !== winner)) {
      await refused(lost, 'ALREADY_EXISTS', name);
    }
    assert.deepEqual((await results[winner].value.get()).labels, { by: numbered(20)[winner] });
  });

  it('are not created by a bad request', async () => {
    const project = newProject();
    for (const [fields, words] of [
      [{ name: '' }, 'name is ""'],
      [{ name: `${project}/topics/ab` }, '3 to 255'],
      [{ name: `${project}/topics/goog-x` }, 'goog'],
      [{ name: `${project}/topics/${'é'.repeat(100_000)}` }, 'name is'],
      [{ labels: { Team: 'x' } }, 'labels is "Team"'],
      [{ messageRetentionDuration: { seconds: 599 } }, 'message_retention_duration is 599s'],
    ]) {
      const creating = fixture.topic({ name: `${project}/topics/orders`, ...fields });
      await refused(creating, 'INVALID_ARGUMENT', words);
    }
    assert.deepEqual(await fixture.call('ListTopics', { project }), { topics: [] });
  });

  it('change only in the masked fields', async () => {
    const topic = await fixture.topic({ labels: { a: '1' }, messageRetentionDuration: HOUR });

    const updated = await topic.update(['labels'], { labels: { b: '2' } });

    assert.deepEqual([updated.labels, updated.messageRetentionDuration], [{ b: '2' }, HOUR]);
    assert.deepEqual(await topic.get(), updated);
  });

  it('are unchanged by an update that is partly bad', async () => {
    const topic = await fixture.topic({ labels: { a: '1' } });
    const before = await topic.get();
    const fields = { labels: { b: '2' }, messageRetentionDuration: { seconds: 1 } };

    await refused(topic.update([], fields), 'INVALID_ARGUMENT', 'update_mask');
    for (const path of ['colour', 'name', 'message_retention_duration']) {
      await refused(topic.update(['labels', path], fields), 'INVALID_ARGUMENT', path);
    }
    assert.deepEqual(await topic.get(), before);
  });

  it('show their retention on their subscriptions', async () => {
    const { topic, subscription } = await fixture.queue();

    await topic.update(['message_retention_duration'], { messageRetentionDuration: HOUR });
    assert.deepEqual((await subscription.get()).topicMessageRetentionDuration, HOUR);
    assert.deepEqual((await (await topic.subscribe()).get()).topicMessageRetentionDuration, HOUR);

    await topic.update(['message_retention_duration']);
    assert.equal((await subscription.get()).topicMessageRetentionDuration, undefined);
  });

  it('leave their subscriptions to drain, and are unrelated to a namesake', async () => {
    const { topic, subscription } = await fixture.queue();
    const snapshot = await subscription.snapshot();
    await topic.publish(['old']);

    await topic.delete();
    await (await fixture.topic({ name: topic.name })).publish(['new']);

    assert.equal((await subscription.update(['labels'])).topic, '_deleted-topic_');
    const { topic: shown } = await fixture.call('GetSnapshot', { snapshot: snapshot.name });
    assert.equal(shown, '_deleted-topic_');
    assert.deepEqual(texts(await subscription.drain()), ['old']);
    await refused(subscription.snapshot(), 'FAILED_PRECONDITION', 'deleted');
    const listed = await fixture.call('ListTopicSubscriptions', { topic: topic.name });
    assert.deepEqual(listed, { subscriptions: [] });
  });
});

describe('subscriptions', { concurrency: true }, () => {
  const fixture = Fixture.forSuite();

  it("get Google's defaults, and return to them when a field is cleared", async () => {
    const fields = {
      ackDeadlineSeconds: 600,
      retainAckedMessages: true,
      messageRetentionDuration: HOUR,
      expirationPolicy: {},
      labels: { team: 'shop' },
    };
    const { topic, subscription } = await fixture.queue();
    const plain = { ...DEFAULTS, name: subscription.name, topic: topic.name };
    assert.deepEqual(await subscription.get(), plain);

    await subscription.update(Object.keys(fields), fields);
    assert.deepEqual(await subscription.get(), { ...plain, ...fields });

    await subscription.update([...Object.keys(fields), 'bigquery_config']);
    assert.deepEqual(await subscription.get(), plain);
  });

  it('keep every one of several concurrent updates', async () => {
    const { subscription } = await fixture.queue();
    const fields = { ackDeadlineSeconds: 20, retainAckedMessages: true, labels: { a: '1' } };
    const before = await subscription.get();

    await Promise.all(Object.keys(fields).map((path) => subscription.update([path], fields)));

    assert.deepEqual(await subscription.get(), { ...before, ...fields });
  });

  it('may have the longest ttl that protobuf can hold', async () => {
    const { topic, subscription } = await fixture.queue({
      expirationPolicy: { ttl: { seconds: 315_576_000_000 } },
    });
    await topic.publish(['x']);

    assert.deepEqual(texts(await subscription.pull(1)), ['x']);
  });

  it("get a name in the topic's project if they come without one", async () => {
    const topic = await fixture.topic();

    const [first, second] = [
      await topic.subscribe({ name: '' }),
      await topic.subscribe({ name: '' }),
    ];

    assert.equal(first.project, topic.project);
    assert.notEqual(first.name, second.name);
    assert.equal((await first.get()).topic, topic.name);
  });

  it('are neither created nor changed by a bad request', async () => {
    const { topic, subscription } = await fixture.queue();
    const before = await subscription.get();

    for (const [fields, words] of [
      [{ ackDeadlineSeconds: 700 }, 'ack_deadline_seconds is 700'],
      [{ messageRetentionDuration: { seconds: 32 * DAY_SECONDS } }, 'message_retention_duration'],
      [{ expirationPolicy: { ttl: { seconds: DAY_SECONDS } } }, 'expiration_policy.ttl'],
      [{ labels: { team: 'Shop' } }, 'labels["team"]'],
      [{ topic: 'orders' }, 'topic'],
    ]) {
      await refused(topic.subscribe(fields), 'INVALID_ARGUMENT', words);
      await refused(subscription.update(Object.keys(fields), fields), 'INVALID_ARGUMENT', words);
    }
    await refused(
      topic.subscribe({ name: subscription.name }),
      'ALREADY_EXISTS',
      subscription.name,
    );

    const listed = await fixture.call('ListSubscriptions', { project: topic.project });
    assert.deepEqual(listed.subscriptions, [before]);
  });

  it('are unknown to every call once deleted', async () => {
    const { topic, subscription } = await fixture.queue();
    await topic.publish(['x']);
    const received = await subscription.pull(1);

    await subscription.delete();

    for (const call of [
      () => subscription.get(),
      () => subscription.delete(),
      () => subscription.update(['labels']),
      () => subscription.pullNow(),
      () => subscription.ack(received),
      () => subscription.setDeadline(received, 0),
      () => subscription.snapshot(),
      () => subscription.seek({ time: {} }),
      () => subscription.call('ModifyPushConfig', { pushConfig: {} }),
    ]) {
      await refused(call(), 'NOT_FOUND', subscription.name);
    }
    assert.match(await subscription.stream().ended(), /^NOT_FOUND/);
  });
});

describe('--resource-limit', () => {
  const fixture = Fixture.forSuite({ 'resource-limit': '4' });

  it('bounds each kind in a project, even in a race, until one is deleted', async () => {
    const { topic, subscription } = await fixture.queue();
    const { project } = topic;

    for (const [room, create] of [
      [3, (id) => fixture.topic({ name: `${project}/topics/${id}` })],
      [3, () => topic.subscribe()],
      [2, () => subscription.snapshot()],
    ]) {
      const results = await Promise.allSettled(numbered(8).map(create));
      assert.equal(results.filter(({ status }) => status === 'fulfilled').length, room);
      await refused(create('extra'), 'RESOURCE_EXHAUSTED', '--resource-limit');
    }

    await subscription.delete();
    await topic.subscribe();
  });

  it("bounds a topic's subscriptions across projects", async () => {
    const topic = await fixture.topic();
    const subscribe = () => topic.subscribe({ name: `${newProject()}/subscriptions/billing` });

    await Promise.all(numbered(4).map(subscribe));

    await refused(subscribe(), 'RESOURCE_EXHAUSTED', topic.name);
  });
});

describe('lists', { concurrency: true }, () => {
  const fixture = Fixture.forSuite();

  /** The names on each page. */
  async function pages(method, field, request) {
    const result = [];
    let pageToken;
    do {
      const page = await fixture.call(method, { ...request, pageToken });
      result.push(page[field].map((each) => each.name ?? each));
      pageToken = page.nextPageToken;
    } while (pageToken);
    return result;
  }

  it('come in name order, in pages, with no token after the last', async () => {
    const project = newProject();
    const names = (kind) => numbered(4).map((id) => `${project}/${kind}/${id}`);
    const topics = [];
    for (const name of names('topics').reverse()) topics.push(await fixture.topic({ name }));
    await fixture.topic({ name: `${project}0/topics/neighbour` });
    for (const i of [2, 0, 3, 1]) {
      const subscription = await topics[0].subscribe({ name: names('subscriptions')[i] });
      await subscription.snapshot({ name: names('snapshots')[i] });
    }

    for (const [method, kind, scope] of [
      ['ListTopics', 'topics', { project }],
      ['ListSubscriptions', 'subscriptions', { project }],
      ['ListSnapshots', 'snapshots', { project }],
      ['ListTopicSubscriptions', 'subscriptions', { topic: topics[0].name }],
      ['ListTopicSnapshots', 'snapshots', { topic: topics[0].name }],
    ]) {
      const expected = [names(kind).slice(0, 2), names(kind).slice(2)];
      assert.deepEqual(await pages(method, kind, { ...scope, pageSize: 2 }), expected, method);
    }
  });

  it("of a topic's subscriptions span projects", async () => {
    const topic = await fixture.topic();
    const subscriptions = ['a', 'z'].map((id) => `projects/${id}/subscriptions/billing`);
    for (const name of subscriptions) await topic.subscribe({ name });

    const request = { topic: topic.name, pageSize: 1 };
    const listed = await pages('ListTopicSubscriptions', 'subscriptions', request);
    assert.deepEqual(listed.flat(), subscriptions);
  });

  it('hold 100 by default, and skip nothing when a page is deleted', async () => {
    const project = newProject();
    const names = numbered(102).map((id) => `${project}/topics/${id}`);
    const topics = await Promise.all(names.map((name) => fixture.topic({ name })));

    const first = await fixture.call('ListTopics', { project });
    await Promise.all(topics.slice(0, 100).map((topic) => topic.delete()));
    const second = await fixture.call('ListTopics', { project, pageToken: first.nextPageToken });

    assert.equal(first.topics.length, 100);
    assert.deepEqual(
      [...first.topics, ...second.topics].map(({ name }) => name),
      names,
    );
  });

  it("refuse a bad project, a negative size and another list's token", async () => {
    const { project } = await fixture.topic();
    await fixture.topic({ name: `${project}/topics/second` });
    const { nextPageToken: pageToken } = await fixture.call('ListTopics', { project, pageSize: 1 });

    for (const [method, request, words] of [
      ['ListTopics', { project: 'shop' }, 'project is "shop"'],
      ['ListTopics', { project, pageSize: -1 }, 'page_size is -1'],
      ['ListTopics', { project: newProject(), pageToken }, 'page_token'],
      ['ListSubscriptions', { project, pageToken }, 'page_token'],
    ]) {
      await refused(fixture.call(method, request), 'INVALID_ARGUMENT', words);
    }
  });
});
