import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { it } from 'node:test';

import { waitFor } from '../support/wait.mjs';
import { METHODS } from './api.mjs';
import { Fixture, numbered, refused, texts } from './fixture.mjs';

const TRAFFIC_BYTES = 5e9;
const LIMIT_BYTES = 500e6;
const MESSAGE_BYTES = 50_000;
const MESSAGES_PER_REQUEST = 20;
const WORKERS = 4;

function bytesOnDisk(broker) {
  return readdirSync(broker.dataDir, { recursive: true })
    .map((name) => statSync(broker.path(name), { throwIfNoEntry: false })?.blocks ?? 0)
    .reduce((sum, blocks) => sum + blocks * 512, 0);
}

it('an old unacked message and an unread topic pin little of 5 GB of acked traffic', async (t) => {
  const fixture = await Fixture.forTest(t).start();
  const busy = await fixture.queue({ ackDeadlineSeconds: 600 });
  const unread = await fixture.queue();
  await busy.topic.publish(['old']);
  await busy.subscription.pull(1);
  const request = METHODS.Publish.requestSerialize({
    topic: busy.topic.name,
    messages: numbered(MESSAGES_PER_REQUEST).map(() => ({ data: randomBytes(MESSAGE_BYTES) })),
  });
  // One small message goes with each large request, so that every file gets some.
  const small = numbered(TRAFFIC_BYTES / MESSAGE_BYTES / MESSAGES_PER_REQUEST);
  const pending = small.values();

  await Promise.all(
    numbered(WORKERS).map(async () => {
      for (const text of pending) {
        await Promise.all([fixture.call('Publish', request), unread.topic.publish([text])]);
        await busy.subscription.ack(await busy.subscription.pull(MESSAGES_PER_REQUEST));
      }
    }),
  );

  await busy.subscription.backlogReaches(1);
  await waitFor('the space to be reclaimed', () => {
    const bytes = bytesOnDisk(fixture.broker);
    assert.ok(bytes < LIMIT_BYTES, `${bytes} bytes are on disk`);
    return true;
  });
  t.diagnostic(`${Math.round(bytesOnDisk(fixture.broker) / 1e6)} MB on disk`);

  await fixture.restart('SIGKILL');
  assert.deepEqual(texts(await unread.subscription.drain()), small);
  assert.deepEqual(texts(await busy.subscription.drain()), ['old']);
});

it('a nearly full disk refuses publishes until acks have freed it', async (t) => {
  const fixture = Fixture.forTest(t);
  const mountThenRun = 'mount -t tmpfs -o size=500m tmpfs "$0" && exec "$@"';
  fixture.broker.wrapper = ['unshare', '--mount', 'sh', '-c', mountThenRun, fixture.broker.dataDir];
  await fixture.start();
  const { topic, subscription } = await fixture.queue();
  const message = { data: Buffer.alloc(1_000_000) };
  let confirmed = 0;
  const fill = async () => {
    for (; ; confirmed++) await topic.publish([message]);
  };

  await refused(fill(), 'UNAVAILABLE', 'disk is nearly full');

  await (await topic.subscribe()).delete();
  assert.equal((await subscription.drain()).length, confirmed);
  await waitFor('a publish to succeed', () => topic.publish(['again']));
  assert.deepEqual(texts(await subscription.drain()), ['again']);
});
