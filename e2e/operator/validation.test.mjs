// What the CRDs do by themselves, with no operator.

import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';

import { apply, get, kubectl } from '../support/kubernetes.mjs';
import { CRDS, deleteCrds, installCrds, Namespace } from './fixture.mjs';

const shop = new Namespace('default');
const topicRef = { name: 'orders' };
const autoscale = { targetRef: { name: 'worker' }, maxReplicas: 3 };
const pushConfig = { pushEndpoint: 'https://example.com/push' };
const time = '2026-01-31T09:00:00Z';

describe('the CRDs', () => {
  before(installCrds);
  after(deleteCrds);

  const subscription = (spec, error) => ['Subscription', { topicRef, ...spec }, error];
  for (const [kind, spec, error] of [
    [
      'Topic',
      { messageRetentionDuration: '32d' },
      /Duration: .*is 2764800s; it must be from 10m to 31d/,
    ],
    ['Topic', { messageRetentionDuration: '9m' }, /from 10m to 31d/],
    ['Topic', { messageRetentionDuration: '1.5d' }, /messageRetentionDuration: .*"1.5d"/],
    ['Topic', { messageRetentionDuration: '-1d' }, /messageRetentionDuration: .*"-1d"/],
    ['Topic', { resourceID: 'GOOGle' }, /resourceID: .*not start with "goog"/],
    ['Topic', { resourceID: 'a/b/c' }, /resourceID: .*letters, digits/],
    ['Topic', { retention: '1d' }, /unknown field "spec.retention"/],
    ['Topic', { kmsKeyRef: { name: 'key' } }, /does not support .*remove kmsKeyRef/],
    ['Topic', { schemaSettings: {} }, /remove schemaSettings/],
    ['Topic', { messageStoragePolicy: { enforceInTransit: true } }, /remove messageStoragePolicy/],
    ['Snapshot', {}, /subscriptionRef: Required/],
    ['Snapshot', { subscriptionRef: { external: 'billing' } }, /must be a full name/],
    subscription({ topicRef: undefined }, /topicRef: Required/),
    subscription({ topicRef: { name: 'a', external: 'projects/p/topics/t' } }, /either name or/),
    subscription({ topicRef: { namespace: 'a', external: 'projects/p/topics/t' } }, /goes with/),
    subscription({ ackDeadlineSeconds: 700 }, /ackDeadlineSeconds: .*700.*from 10 to 600/),
    subscription({ expirationPolicy: { ttl: 'never' } }, /ttl: .*"never"/),
    subscription(
      { autoscale: { ...autoscale, minReplicas: 4 } },
      /is 4; .*maxReplicas, which is 3/,
    ),
    subscription({ autoscale: { ...autoscale, backlogPerReplica: 0 } }, /backlogPerReplica/),
    subscription({ autoscale: { ...autoscale, cooldown: 30 } }, /cooldown/),
    subscription({ autoscale: { ...autoscale, targetRef: { name: '../x' } } }, /targetRef.name/),
    subscription({ seek: { id: 'a' } }, /either snapshotRef or time/),
    subscription({ seek: { time } }, /seek.id: Required/),
    subscription({ seek: { id: 'a', time: 'yesterday' } }, /seek.time: .*"yesterday"/),
    subscription({ filter: `attributes:"${'é'.repeat(122)}"` }, /filter: .*at most 256 bytes/),
    subscription({ enableExactlyOnceDelivery: true, pushConfig }, /Delivery: .*only with pull/),
    subscription({ retryPolicy: { minimumBackoff: '11m' } }, /is 660s; .*from 0s to 600s/),
    subscription({ retryPolicy: { maximumBackoff: '5s' } }, /maximumBackoff: .*default is 10s/),
    subscription({ deadLetterPolicy: {} }, /deadLetterTopicRef: Required/),
    subscription(
      { deadLetterPolicy: { deadLetterTopicRef: { name: 'dead' }, maxDeliveryAttempts: 4 } },
      /maxDeliveryAttempts: .*is 4; it must be from 5 to 100/,
    ),
    subscription({ pushConfig: { pushEndpoint: 'example.com' } }, /http or https URL/),
    subscription({ pushConfig: { ...pushConfig, attributes: { a: 'v1' } } }, /only x-goog-version/),
    subscription(
      { pushConfig: { ...pushConfig, oidcToken: { audience: 'a' } } },
      /remove oidcToken/,
    ),
    ...['bigqueryConfig', 'cloudStorageConfig'].map((field) =>
      subscription({ [field]: { any: 1 } }, new RegExp(`remove ${field}`)),
    ),
  ]) {
    it(`refuse a ${kind} with ${JSON.stringify(spec)}`, async () => {
      await assert.rejects(shop.apply(kind, 'refused', spec), error);
    });
  }

  it('refuse a name that is no Pub/Sub id, unless there is a resourceID', async () => {
    for (const name of ['ab', '1st', 'google']) {
      await assert.rejects(shop.apply('Topic', name), /rename it, or set spec.resourceID/);
      await shop.apply('Topic', name, { resourceID: 'Fine_id' });
    }
  });

  it('refuse to change, add or remove what is immutable', async () => {
    await shop.apply('Subscription', 'plain', { topicRef });
    await shop.apply('Subscription', 'renamed', { topicRef, resourceID: 'other' });
    const fixed = { filter: 'attributes:a', enableMessageOrdering: true };
    await shop.apply('Subscription', 'fixed', { topicRef, ...fixed });
    for (const [name, spec] of [
      ['plain', { topicRef: { name: 'other' } }],
      ['plain', { topicRef: { namespace: 'other' } }],
      ['plain', { resourceID: 'added' }],
      ['renamed', { resourceID: 'changed' }],
      ['renamed', { resourceID: null }],
      ['plain', { filter: 'attributes:a' }],
      ['plain', { enableMessageOrdering: true }],
      ['fixed', { filter: 'attributes:b' }],
      ['fixed', { filter: null }],
      ['fixed', { enableMessageOrdering: null }],
    ]) {
      await assert.rejects(shop.patchSpec(`subscription/${name}`, spec), /cannot be changed/);
    }
    await shop.patchSpec('subscription/plain', { filter: '', enableMessageOrdering: false });
  });

  it('give a new manifest a status that GitOps tools do not take for healthy', async () => {
    await shop.apply('Topic', 'fresh');
    assert.deepEqual((await shop.get('topic/fresh')).status, { observedGeneration: -1 });
  });

  it('have short names and a category', async () => {
    await apply(
      shop.manifest('Topic', 'listed'),
      shop.manifest('Subscription', 'listed', { topicRef }),
      shop.manifest('Snapshot', 'listed', { subscriptionRef: { name: 'listed' } }),
    );
    for (const kinds of ['pubsub', 'pstopic,pssub,pssnap']) {
      const { items } = await get(kinds);
      assert.equal(items.filter(({ metadata }) => metadata.name === 'listed').length, 3);
    }
  });

  it('describe every field', async () => {
    const undescribed = (schema, path) => [
      ...(schema.description || path.endsWith('.metadata') ? [] : [path]),
      ...Object.entries(
        path.endsWith('.metadata') ? {} : ((schema.items ?? schema).properties ?? {}),
      ).flatMap(([name, field]) => undescribed(field, `${path}.${name}`)),
    ];
    const { items } = JSON.parse(await kubectl(['get', '--filename', CRDS, '-o=json']));
    assert.equal(items.length, 3);
    for (const { spec } of items) {
      assert.deepEqual(undescribed(spec.versions[0].schema.openAPIV3Schema, spec.names.kind), []);
    }
  });
});
