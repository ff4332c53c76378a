import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';

import { get } from '../support/kubernetes.mjs';
import { Project } from '../support/project.mjs';
import { installIfAbsent } from '../support/release.mjs';
import { waitFor } from '../support/wait.mjs';

const topicRef = { name: 'orders' };
let project;

before(async () => {
  await installIfAbsent();
  project = await Project.create('manifests');
});
after(() => project?.remove());

const waitForDescription = (resource, pattern) =>
  waitFor(`kubectl describe ${resource}`, async () => {
    assert.match(await project.kubectl('describe', resource), pattern);
    return true;
  });

for (const [fault, kind, name, spec, cause] of [
  ['a name that Pub/Sub forbids', 'Topic', 'google-events', {}, /not start with "goog"/],
  ['a misspelt field', 'Subscription', 'typo', { topicRef, ackDeadline: 30 }, /ackDeadline/],
  ['no topic', 'Subscription', 'alone', {}, /spec\.topicRef: Required/],
  [
    'a value out of range',
    'Subscription',
    'slow',
    { topicRef, ackDeadlineSeconds: 700 },
    /spec\.ackDeadlineSeconds.*from 10 to 600/,
  ],
  [
    'limits that contradict each other',
    'Subscription',
    'crossed',
    { topicRef, autoscale: { targetRef: { name: 'app' }, minReplicas: 3, maxReplicas: 2 } },
    /minReplicas.*is 3; it must not be above maxReplicas, which is 2/,
  ],
]) {
  test(`kubectl apply refuses ${fault}`, async () => {
    await assert.rejects(project.apply(kind, name, spec), cause);
    assert.equal(await get(`${kind}/${name}`, project.name), undefined);
  });
}

test('kubectl describe shows a missing topic, until it is applied', async () => {
  await project.apply('Subscription', 'early', { topicRef: { name: 'late' } });
  await waitForDescription('pssub/early', /Message:.*"late".*\n(.*\n)*?.*Reason: +TopicNotFound/);

  await project.apply('Topic', 'late');
  await project.waitForCondition('pssub/early', 'Ready', 'UpToDate');
  await waitForDescription('pssub/early', /Events:\n(.*\n)*.*Normal +Created/);
});

test('kubectl describe shows a missing scale target', async () => {
  const autoscale = { targetRef: { name: 'absent' }, maxReplicas: 2 };
  await project.applyOrdersAndBilling({ autoscale });
  await waitForDescription(
    'pssub/billing',
    /Message:.*absent.*\n(.*\n)*?.*Reason: +TargetNotFound/,
  );
});

test('deleting a manifest deletes its resource', async () => {
  const exists = async () => (await project.pubsub.topic('brief').exists())[0];
  await project.apply('Topic', 'brief');
  await project.waitForCondition('pstopic/brief', 'Ready', 'UpToDate');
  assert.equal(await exists(), true);

  await project.kubectl('delete', 'pstopic/brief', '--timeout=60s');
  assert.equal(await exists(), false);
});
