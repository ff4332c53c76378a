import assert from 'node:assert/strict';
import { readFile, readdir } from 'node:fs/promises';
import { after, before, test } from 'node:test';

import { Project, numbered } from '../support/project.mjs';
import { OPERATOR_HOST, installIfAbsent, pods, projectPath, scrape } from '../support/release.mjs';
import { waitFor } from '../support/wait.mjs';

let project;
let samples;

before(async () => {
  await installIfAbsent();
  project = await Project.create('metrics');
  // Push has metrics only once it has tried. The operator's metrics port refuses a POST.
  const pushConfig = { pushEndpoint: `http://${OPERATOR_HOST}:9090/` };
  await project.apply('Subscription', 'pushed', { topicRef: { name: 'orders' }, pushConfig });
  await project.applyOrdersAndBilling();
  await project.publish('orders', numbered('order', 7));
  await project.waitForBacklog('billing', 7);
  const everyPod = [...(await pods('broker')), ...(await pods('operator'))];
  assert.equal(everyPod.length, 5);
  await waitFor('a push', async () => {
    samples = (await Promise.all(everyPod.map(({ status }) => scrape(status.podIP)))).flat();
    return samples.some(({ name }) => name === 'pubsub_subscription_push_request_count');
  });
});
after(() => project?.remove());

async function readQueries(file) {
  const { panels, templating } = JSON.parse(await readFile(file, 'utf8'));
  return [
    ...panels.flatMap(({ targets }) => targets.map((each) => `${each.expr} ${each.legendFormat}`)),
    ...templating.list.filter(({ type }) => type === 'query').map(({ query }) => query),
  ];
}

function labelsIn(query) {
  const uses = /(\w+)(?:=~?|!=|!~)"|\{\{(\w+)\}\}|\bby \(([^)]*)\)|^label_values\(.*, (\w+)\)$/g;
  return [...query.matchAll(uses)].flatMap((match) => match.slice(1).find(Boolean).split(', '));
}

test('a scrape of the whole release has each backlog series once', () => {
  const ours = samples.filter(
    ({ name, labels }) =>
      /unacked.*_by_region$/.test(name) &&
      labels.project_id === project.name &&
      labels.subscription_id === 'billing',
  );
  assert.deepEqual(ours.map(({ name }) => name).sort(), [
    'pubsub_subscription_num_unacked_messages_by_region',
    'pubsub_subscription_oldest_unacked_message_age_by_region',
    'pubsub_subscription_unacked_bytes_by_region',
  ]);
  for (const { labels, value } of ours) {
    const ids = { project_id: 'metrics', topic_id: 'orders', subscription_id: 'billing' };
    assert.deepEqual(labels, { ...ids, region: 'local' });
    assert.ok(value > 0);
  }
});

test('every dashboard query uses only metrics and labels that the release exports', async () => {
  const files = (await readdir(projectPath('dashboards'))).filter((file) => file.endsWith('.json'));
  assert.notDeepEqual(files, []);
  for (const file of files) {
    for (const query of await readQueries(projectPath(`dashboards/${file}`))) {
      const metrics = query.match(/\b(pubsub|tidings)_\w+/g);
      assert.ok(metrics, `${file}: no metric in ${query}`);
      for (const metric of metrics) {
        const sample = samples.find(({ name }) => name === metric);
        assert.ok(sample, `${file}: nothing exports ${metric}`);
        const labels = { ...sample.labels, instance: 'added by Prometheus' };
        const unknown = labelsIn(query).filter((label) => !(label in labels));
        assert.deepEqual(unknown, [], `${file}: ${metric} lacks the labels ${unknown}`);
      }
    }
  }
});
