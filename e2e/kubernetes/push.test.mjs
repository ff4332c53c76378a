import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';

import { apply } from '../support/kubernetes.mjs';
import { Project } from '../support/project.mjs';
import { installIfAbsent, pods, scrape } from '../support/release.mjs';
import { waitFor } from '../support/wait.mjs';

const MAX_ATTEMPTS = 5;
const SUBSCRIBER = `
  require('http').createServer(async (request, response) => {
    console.log(await require('stream/consumers').text(request));
    response.writeHead(204).end();
  }).listen(8080);
  process.on('SIGTERM', () => process.exit());`;

let project;

before(async () => {
  await installIfAbsent();
  project = await Project.create('push');
});
after(() => project?.remove());

function applySubscriberWithNoPods() {
  const labels = { app: 'billing' };
  const metadata = { name: 'billing', namespace: project.name };
  const container = {
    name: 'billing',
    image: 'localhost/tidings-example:dev',
    args: ['--eval', SUBSCRIBER],
    readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 },
  };
  const template = { metadata: { labels }, spec: { containers: [container] } };
  return apply(
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      spec: { replicas: 0, selector: { matchLabels: labels }, template },
    },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      spec: { selector: labels, ports: [{ port: 80, targetPort: 8080 }] },
    },
  );
}

async function refusedPushes(brokers) {
  const samples = (await Promise.all(brokers.map(({ status }) => scrape(status.podIP)))).flat();
  return samples
    .filter(({ name }) => name === 'pubsub_subscription_push_request_count')
    .filter(({ labels }) => labels.project_id === project.name)
    .filter(({ labels }) => labels.response_class === 'unreachable')
    .reduce((sum, { value }) => sum + value, 0);
}

test('a push subscriber scales from zero behind a Service, with no dead letter', async () => {
  await applySubscriberWithNoPods();
  await project.apply('Topic', 'dead');
  await project.apply('Subscription', 'dead', { topicRef: { name: 'dead' } });
  const spec = {
    pushConfig: { pushEndpoint: `http://billing.${project.name}.svc/orders` },
    deadLetterPolicy: { deadLetterTopicRef: { name: 'dead' }, maxDeliveryAttempts: MAX_ATTEMPTS },
  };
  await project.applyOrdersAndBilling(spec);
  await project.publish('orders', ['order']);

  // Scaling starts only now, or a quick pod would leave too few failures to prove anything.
  const brokers = await pods('broker');
  await waitFor('pushes to be refused', async () => (await refusedPushes(brokers)) >= MAX_ATTEMPTS);
  const autoscale = { targetRef: { name: 'billing' }, maxReplicas: 1 };
  await project.apply('Subscription', 'billing', {
    topicRef: { name: 'orders' },
    ...spec,
    autoscale,
  });

  await project.waitForBacklog('billing', 0);
  const pushed = JSON.parse(await project.kubectl('logs', 'deployment/billing'));
  assert.equal(atob(pushed.message.data), 'order');
  assert.equal(pushed.deliveryAttempt, 1);
  assert.deepEqual(await project.drain('dead'), []);
});
