import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { Fixture, Subscription, Topic, newProject, refused, texts } from '../broker/fixture.mjs';
import { Tidings, folderWith, short } from './tidings.mjs';

function manifest(kind, name, spec = {}, metadata = {}) {
  return `---
apiVersion: pubsub.tidings.dev/v1
kind: ${kind}
metadata: ${JSON.stringify({ name, ...metadata })}
spec: ${JSON.stringify(spec)}
`;
}

const orders = manifest('Topic', 'orders');
const billing = (spec) =>
  manifest('Subscription', 'billing', { topicRef: { name: 'orders' }, ...spec });
const before = manifest('Snapshot', 'before', { subscriptionRef: { name: 'billing' } });

describe('apply, delete and get', { concurrency: 4 }, () => {
  const fixture = Fixture.forSuite();
  const tidings = new Tidings(fixture);

  /** A project of its own, and commands in it. */
  function inProject() {
    const project = newProject();
    const id = project.split('/')[1];
    const run = async (args, options) => {
      const result = await tidings.run([...args, '-n', id], options);
      return { ...result, stdout: result.stdout, results: result.stdout.replaceAll(`${id}/`, '') };
    };
    return {
      project,
      run,
      apply: (input, { code, flags = [] } = {}) =>
        run(['apply', '-f', '-', ...flags], { input, code }),
      names: async () => (await run(['get', '-o', 'name'])).stdout.replaceAll(`${project}/`, ''),
      topic: new Topic(fixture, `${project}/topics/orders`),
      subscription: new Subscription(fixture, `${project}/subscriptions/billing`),
    };
  }

  it('applies the examples, and says what it leaves to Kubernetes', async () => {
    const paths = ['examples', 'examples/parcels', 'examples/push'].flatMap((path) => ['-f', path]);
    const first = await tidings.run(['apply', ...paths]);
    assert.match(first.stderr, /shop.yaml: skipped what is for Kubernetes: 1 Deployment/);
    assert.match(first.stderr, /shop.yaml:\d+: .*autoscale needs the operator/);
    const again = await tidings.run(['apply', ...paths]);
    assert.equal(again.stdout, first.stdout.replaceAll('created', 'unchanged'));

    const get = (id) => new Subscription(fixture, `projects/parcels/subscriptions/${id}`).get();
    const tracking = await get('tracking');
    assert.equal(tracking.enableMessageOrdering, true);
    assert.equal(tracking.deadLetterPolicy.deadLetterTopic, 'projects/parcels/topics/failed-scans');
    assert.equal(tracking.retryPolicy.maximumBackoff.seconds, 60);
    assert.equal((await get('customs')).enableExactlyOnceDelivery, true);
    assert.equal((await get('notifier')).pushConfig.noWrapper.writeMetadata, true);

    await tidings.run(['apply', '-f', 'examples/replay']);
    await tidings.run(['publish', 'parcels/scans', '-a', 'origin=home', 'near']);
    await tidings.run(['publish', 'parcels/scans', '-a', 'origin=abroad', 'far']);
    assert.equal((await tidings.run(['pull', 'parcels/customs'])).stdout, 'far\n');
    await tidings.run(['delete', ...paths]);
  });

  it('takes documents in any order, from folders too', async (t) => {
    const { run, names } = inProject();
    const folder = folderWith(t, {
      'a.yml': before + billing(),
      'notes.txt': 'not a manifest',
      'more/b.json': JSON.stringify({
        apiVersion: 'pubsub.tidings.dev/v1',
        kind: 'Topic',
        metadata: { name: 'orders' },
      }),
    });
    const shallow = await run(['apply', '-f', folder], { code: 2 });
    assert.match(shallow.stderr, /a.yml:10: .*topicRef names the topic .*orders, which neither/);

    await run(['apply', '-R', '-f', folder]);
    assert.equal(await names(), 'topics/orders\nsubscriptions/billing\nsnapshots/before\n');
  });

  it('changes nothing in a dry run, or when any manifest is wrong', async () => {
    const { apply, names } = inProject();
    const dry = await apply(orders + billing(), { flags: ['--dry-run'] });
    assert.equal(
      dry.results,
      'topic orders created (dry run)\nsubscription billing created (dry run)\n',
    );

    for (const [spec, error] of [
      [{ ackDeadlineSecs: 20 }, /standard input:10: unknown field .* mean "ackDeadlineSeconds"/],
      [{ ackDeadlineSeconds: 700 }, /:10: spec.ackDeadlineSeconds is 700/],
      [{ filter: 'attributes.a =' }, /:10: spec.filter/],
      [{ deadLetterPolicy: { deadLetterTopicRef: { name: 'dead' } } }, /topic .*dead, which/],
      [{ seek: { id: 'a', snapshotRef: { name: 'none' } } }, /snapshot .*none, which/],
    ]) {
      assert.match((await apply(orders + billing(spec), { code: 2 })).stderr, error);
    }
    assert.equal(await names(), '');
  });

  it('updates in place, and returns a removed field to its default', async () => {
    const { apply, topic, subscription } = inProject();
    await apply(orders + billing({ ackDeadlineSeconds: 30, retryPolicy: {} }));
    await topic.publish(['kept']);

    const { results } = await apply(billing());
    assert.equal(results, 'subscription billing configured: ackDeadlineSeconds, retryPolicy\n');
    assert.equal((await subscription.get()).ackDeadlineSeconds, 10);
    assert.deepEqual(texts(await subscription.drain()), ['kept']);
  });

  it('refuses to change an immutable field, and keeps the backlog', async () => {
    const { apply, topic, subscription } = inProject();
    await apply(orders + manifest('Topic', 'other') + billing());
    await topic.publish(['kept']);

    for (const [spec, error] of [
      [{ filter: 'attributes:a' }, /filter "", which cannot be changed/],
      [{ enableMessageOrdering: true }, /enableMessageOrdering false, which cannot be changed/],
      [{ topicRef: { name: 'other' } }, /it exists on topic/],
    ]) {
      assert.match((await apply(billing(spec), { code: 2 })).stderr, error);
    }
    assert.deepEqual(texts(await subscription.drain()), ['kept']);
  });

  it('lets a default shorten a retention only when told to', async () => {
    const { apply, topic } = inProject();
    await apply(manifest('Topic', 'orders', { messageRetentionDuration: '1d' }));
    assert.match((await apply(orders, { code: 2 })).stderr, /--allow-message-loss/);
    await apply(orders, { flags: ['--allow-message-loss'] });
    assert.ok(!(await topic.get()).messageRetentionDuration);
  });

  it('seeks once for each id, even when the snapshot has gone', async () => {
    const { apply, run, topic, subscription } = inProject();
    await apply(orders + billing() + before);
    await topic.publish(['again']);
    await subscription.drain();
    const seek = (id) => billing({ seek: { id, snapshotRef: { name: 'before' } } });

    assert.match((await apply(seek('a'), { flags: ['--dry-run'] })).stdout, /"a" done \(dry/);
    assert.deepEqual(await subscription.drain(), []);
    assert.match((await apply(seek('a'))).stdout, /"a" done/);
    assert.deepEqual(texts(await subscription.drain()), ['again']);
    assert.match((await apply(seek('a'))).stdout, /"a" was done before/);
    assert.deepEqual(await subscription.drain(), []);

    await run(['delete', 'snapshot', 'before']);
    assert.match((await apply(seek('a'))).stdout, /"a" was done before/);
    await apply(seek('b'), { code: 2 });
  });

  it('deletes what the files name, but not what they abandon, and can do so again', async () => {
    const { apply, run, names } = inProject();
    const annotations = {
      'pubsub.tidings.dev/deletion-policy': 'abandon',
      'example.org/deletion-policy': 'theirs',
      'cnrm.cloud.google.com/state-into-spec': 'absent',
    };
    const input = manifest('Topic', 'orders', {}, { annotations }) + billing() + before;
    await apply(input);
    const all = await names();

    await run(['delete', '-f', '-', '--dry-run'], { input });
    await run(['delete', '-f', '-'], { input: before + billing({ resourceId: 'b' }), code: 2 });
    for (const key of ['pubsub.tidings.dev/deletionPolicy', 'tidings.dev/deletion-policy']) {
      const misspelt = manifest('Topic', 'orders', {}, { annotations: { [key]: 'abandon' } });
      const { stderr } = await run(['delete', '-f', '-'], { input: misspelt, code: 2 });
      assert.match(stderr, /did you mean "pubsub.tidings.dev\/deletion-policy"/);
    }
    await run(['delete', 'subscription', 'billing', 'absent'], { code: 4 });
    assert.equal(await names(), all);

    await run(['delete', '-f', '-'], { input });
    assert.equal(await names(), 'topics/orders\n');
    assert.match((await run(['delete', '-f', '-'], { input })).results, /billing does not exist/);
  });

  it('gives manifests that apply back unchanged, and that make the same again', async () => {
    const { project, apply, run } = inProject();
    const elsewhere = await fixture.topic();
    const topic = await fixture.topic({
      name: `${project}/topics/Orders_v1.0~`,
      labels: { no: 'true', größe: '010', empty: '' },
      messageRetentionDuration: { seconds: 5400, nanos: 5e8 },
    });
    await topic.subscribe({
      filter: 'attributes.a = "x: #y"',
      enableMessageOrdering: true,
      enableExactlyOnceDelivery: true,
      ackDeadlineSeconds: 10,
      retainAckedMessages: true,
      retryPolicy: { minimumBackoff: {} },
      deadLetterPolicy: { deadLetterTopic: elsewhere.name, maxDeliveryAttempts: 7 },
    });
    const pushed = await topic.subscribe({
      pushConfig: { pushEndpoint: 'http://127.0.0.1:9/?a=b', noWrapper: {} },
    });
    await pushed.snapshot({ labels: { a: 'b' } });
    const settings = async () =>
      JSON.parse((await run(['get', '-o', 'json'])).stdout).map((resource) => ({
        ...resource,
        expireTime: undefined,
      }));
    const original = await settings();
    assert.equal(original.length, 4);

    const { stdout: input } = await run(['get', '-o', 'yaml']);
    assert.match((await apply(input)).stdout, /^(.* unchanged\n){4}$/);
    await run(['delete', '-f', '-'], { input });
    await refused(topic.get(), 'NOT_FOUND', 'does not exist');
    await apply(input);
    assert.deepEqual(await settings(), original);
  });

  it('shows tables with the backlog, and one resource as JSON', async () => {
    const { topic, subscription } = await fixture.queue({ enableMessageOrdering: true });
    await topic.publish(['a', 'b', 'c']);
    await subscription.backlogReaches(3);

    const { stdout } = await tidings.run(['get', 'subs', '--project', topic.project.split('/')[1]]);
    assert.match(stdout, /^SUBSCRIPTION +TOPIC +BACKLOG .*\ns-\S+ +orders +3 +\d+s .* ordered\n$/);
    const json = await tidings.run(['get', 'topic', short(topic.name), '-o', 'json']);
    assert.equal(JSON.parse(json.stdout).name, topic.name);
    await tidings.run(['get', 'topic', 'absent'], { code: 4 });
  });

  it('reads every page of a long list', async () => {
    const { apply, names } = inProject();
    await apply(Array.from({ length: 1001 }, (_, i) => manifest('Topic', `t-${i}`)).join(''));
    assert.equal(new Set((await names()).trim().split('\n')).size, 1001);
  });

  it('refuses endless input', async () => {
    const { stderr } = await tidings.shell('yes "# more" | tidings apply -f -').exits(2);
    assert.match(stderr, /standard input is larger than 16 MiB/);
  });
});
