import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { METHODS } from './api.mjs';
import { Fixture, refused } from './fixture.mjs';

const methodsOf = (service) =>
  Object.keys(METHODS).filter((name) => METHODS[name].path.includes(service));
const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

const TOPIC_FIELDS = {
  kmsKeyName: 'projects/p/locations/l/keyRings/r/cryptoKeys/k',
  schemaSettings: { schema: 'projects/p/schemas/order', encoding: 'JSON' },
  messageStoragePolicy: { allowedPersistenceRegions: ['local'] },
  ingestionDataSourceSettings: { cloudStorage: { bucket: 'orders' } },
  messageTransforms: [{ disabled: true }],
  tags: { env: 'test' },
};
const SUBSCRIPTION_FIELDS = {
  bigqueryConfig: { table: 'p.d.t' },
  cloudStorageConfig: { bucket: 'orders' },
  detached: true,
  messageTransforms: [{ disabled: true }],
  tags: { env: 'test' },
};
const PUSH_FIELDS = {
  oidc_token: { oidcToken: { serviceAccountEmail: 'pusher@example.com' } },
  v1beta1: { attributes: { 'x-goog-version': 'v1beta1' } },
};

describe('what is not supported', { concurrency: true }, () => {
  const fixture = Fixture.forSuite();

  for (const [field, value] of Object.entries(TOPIC_FIELDS)) {
    it(`is refused by name: a topic's ${field}`, async () => {
      const topic = await fixture.topic();
      const before = await topic.get();
      const fields = { [field]: value };

      const creating = fixture.topic({ name: `${topic.name}-2`, ...fields });
      await refused(creating, 'UNIMPLEMENTED', snakeCase(field));
      await refused(topic.update([field], fields), 'UNIMPLEMENTED', snakeCase(field));

      const { topics } = await fixture.call('ListTopics', { project: topic.project });
      assert.deepEqual(topics, [before]);
    });
  }

  for (const [field, value] of Object.entries(SUBSCRIPTION_FIELDS)) {
    it(`is refused by name: a subscription's ${field}`, async () => {
      const { topic, subscription } = await fixture.queue();
      const before = await subscription.get();
      const fields = { [field]: value };

      await refused(topic.subscribe(fields), 'UNIMPLEMENTED', snakeCase(field));
      const updating = subscription.update([snakeCase(field)], fields);
      await refused(updating, 'UNIMPLEMENTED', snakeCase(field));

      const listed = await fixture.call('ListSubscriptions', { project: topic.project });
      assert.deepEqual(listed.subscriptions, [before]);
    });
  }

  it("is refused by name: a snapshot's tags", async () => {
    const { subscription } = await fixture.queue();

    await refused(subscription.snapshot({ tags: { env: 'test' } }), 'UNIMPLEMENTED', 'tags');
  });

  it("is refused by number: a newer client's field", async () => {
    const known = METHODS.CreateTopic.requestSerialize({ name: 'projects/p/topics/orders' });
    const field79 = Buffer.from([0xf8, 0x04, 0x01]);

    const creating = fixture.call('CreateTopic', Buffer.concat([known, field79]));
    await refused(creating, 'UNIMPLEMENTED', 'field number 79');
  });

  for (const [word, fields] of Object.entries(PUSH_FIELDS)) {
    it(`is refused by name: push with ${word}`, async () => {
      const { topic, subscription } = await fixture.queue();
      const pushConfig = { pushEndpoint: 'https://push.invalid/', ...fields };

      await refused(topic.subscribe({ pushConfig }), 'UNIMPLEMENTED', word);
      await refused(subscription.call('ModifyPushConfig', { pushConfig }), 'UNIMPLEMENTED', word);

      assert.equal((await subscription.get()).pushConfig.pushEndpoint, undefined);
    });
  }

  for (const method of [...methodsOf('Schema'), ...methodsOf('IAMPolicy')]) {
    it(`is refused by name: ${method}`, async () => {
      const { subscription } = await fixture.queue();

      await refused(subscription.call(method), 'UNIMPLEMENTED', method);
    });
  }
});

describe('a request that makes no sense', { concurrency: true }, () => {
  const fixture = Fixture.forSuite();
  const unary = [...methodsOf('v1.Publisher'), ...methodsOf('v1.Subscriber'), 'AdminSeek'].filter(
    (method) => method !== 'StreamingPull',
  );

  for (const method of unary) {
    it(`is INVALID_ARGUMENT for ${method}`, async () => {
      await refused(fixture.call(method, {}), 'INVALID_ARGUMENT', ' is ');
      await refused(fixture.call(method, Buffer.from('\x0a\x7fcut')), 'INVALID_ARGUMENT', '');
    });
  }

  it('is INVALID_ARGUMENT for StreamingPull', async () => {
    for (const request of [{}, Buffer.from('\x0a\x7fcut')]) {
      assert.match(await fixture.api.stream('StreamingPull', request).ended(), /^INVALID_ARGUMENT/);
    }
  });
});
