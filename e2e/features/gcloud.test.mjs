// Each gcloud command costs most of a second of CPU, so these are few, and each shows a lot.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { it } from 'node:test';
import { promisify } from 'node:util';

import { Subscription, Topic, newProject } from '../broker/fixture.mjs';
import { INVALID } from './ack-failures.mjs';
import { TOOLS, assertIsolated } from './clients/process.mjs';
import { describeOnOneAndThree } from './fixture.mjs';
import { startInbox } from './inbox.mjs';
import { consume, figuresReach } from './messages.mjs';

const URL_UNSAFE = '???>>>'; // Its base64 differs between the two alphabets.

/** Gives a function that runs `gcloud pubsub WORDS ARGS...` on the next broker, for its JSON. */
function gcloudOn(brokers, project) {
  assertIsolated();
  return async (words, ...args) => {
    const env = {
      ...process.env,
      CLOUDSDK_API_ENDPOINT_OVERRIDES_PUBSUB: `http://${brokers.broker.address}/`,
      CLOUDSDK_AUTH_DISABLE_CREDENTIALS: 'true',
      CLOUDSDK_CORE_PROJECT: project.split('/')[1],
    };
    const command = ['gcloud', 'pubsub', ...words.split(/\s+/), ...args, '--format=json'];
    const { stdout } = await promisify(execFile)(TOOLS, command, { env, timeout: 120_000 });
    return JSON.parse(stdout);
  };
}

describeOnOneAndThree('gcloud', (brokers) => {
  it('creates, publishes, pulls and acks, with every delivery setting', async () => {
    const project = newProject();
    const gcloud = gcloudOn(brokers, project);
    const topic = new Topic(brokers, `${project}/topics/orders`);
    const subscription = new Subscription(brokers, `${project}/subscriptions/billing`);
    const filter = 'attributes.kind = "order"';

    await gcloud('topics create orders dead --message-retention-duration=31d');
    await gcloud(
      `subscriptions create billing --topic=orders --ack-deadline=600 --enable-message-ordering
       --enable-exactly-once-delivery --dead-letter-topic=dead --max-delivery-attempts=7
       --min-retry-delay=0s --max-retry-delay=5s --retain-acked-messages --expiration-period=never`,
      `--message-filter=${filter}`,
    );
    await gcloud('subscriptions update billing --max-retry-delay=1m --update-labels=team=shop');
    assert.deepEqual(await gcloud('subscriptions describe billing'), {
      name: subscription.name,
      topic: topic.name,
      state: 'ACTIVE',
      ackDeadlineSeconds: 600,
      enableMessageOrdering: true,
      enableExactlyOnceDelivery: true,
      filter,
      deadLetterPolicy: { deadLetterTopic: `${project}/topics/dead`, maxDeliveryAttempts: 7 },
      retryPolicy: { minimumBackoff: '10s', maximumBackoff: '60s' }, // gcloud replaces all of it
      retainAckedMessages: true,
      messageRetentionDuration: '604800s',
      topicMessageRetentionDuration: '2678400s',
      expirationPolicy: {},
      pushConfig: {},
      labels: { team: 'shop' },
    });

    await subscription.update(['retry_policy']);
    await topic.publish(['filtered']);
    const { messageIds } = await gcloud(
      `topics publish orders --message=${URL_UNSAFE} --attribute=kind=order --ordering-key=k`,
    );
    const [stale] = await subscription.pull(1);
    await subscription.setDeadline([stale], 0);
    const [{ ackId, deliveryAttempt, message }] = await gcloud('subscriptions pull billing');
    assert.equal(String(Buffer.from(message.data, 'base64')), URL_UNSAFE);
    assert.deepEqual(
      [message.messageId, message.orderingKey, message.attributes, deliveryAttempt],
      [messageIds[0], 'k', { kind: 'order' }, 2],
    );

    assert.deepEqual(await gcloud(`subscriptions ack billing --ack-ids=${stale.ackId},${ackId}`), [
      { AckId: stale.ackId, FailureReason: INVALID },
    ]);
    await figuresReach(subscription, { messages: 0, acked: 1, filtered: 1 });
  });

  it('replays, switches to push and detaches', async (t) => {
    const { pushEndpoint, pushed } = await startInbox(t, brokers);
    const { topic, subscription } = await brokers.queue({ retainAckedMessages: true });
    const { name, project } = subscription;
    const gcloud = gcloudOn(brokers, project);
    await topic.publish(['early']);
    await consume(subscription, 1);

    await gcloud(`snapshots create deploy --subscription=${name}`);
    await topic.publish(['late']);
    await consume(subscription, 1);
    await gcloud(`subscriptions seek ${name} --snapshot=deploy`);
    const pulled = await gcloud(`subscriptions pull ${name} --limit=10 --auto-ack`);
    const replayed = pulled.map(({ message, ackStatus }) => [atob(message.data), ackStatus]);
    assert.deepEqual(replayed, [['late', 'SUCCESS']]);

    await gcloud(`subscriptions seek ${name} --time=2001-01-01T00:00:00Z`);
    await gcloud(`subscriptions modify-push-config ${name} --push-endpoint=${pushEndpoint}`);
    await figuresReach(subscription, { messages: 0, acked: 5 });
    assert.deepEqual(pushed.sort(), ['early', 'late']);

    await gcloud(`topics detach-subscription ${name}`);
    const [listed, ...others] = await gcloud('subscriptions list');
    assert.deepEqual([listed.name, listed.detached, others], [name, true, []]);
    await assert.rejects(gcloud(`subscriptions pull ${name}`), /FAILED_PRECONDITION.*detached/);
  });
});
