import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { describe, it } from 'node:test';

import { programPath } from '../support/broker.mjs';
import { waitFor } from '../support/wait.mjs';
import { Fixture, refused, texts } from './fixture.mjs';

const HEALTH_CHECK = '/grpc.health.v1.Health/Check';
const SERVING = Buffer.from([0x08, 0x01]);
const NOT_SERVING = Buffer.from([0x08, 0x02]);

/** Asserts that the broker exits with a failure, and says these things. */
async function refusesToStart(broker, flags, ...words) {
  broker.launch(flags);
  const { code } = await broker.exited();
  const log = broker.logLines.join('\n');
  assert.ok(code > 0, `the exit status is ${code}: ${log}`);
  for (const word of words) assert.ok(log.includes(word), `"${word}" is not in: ${log}`);
}

describe('starting', () => {
  it('with --version prints the version', () => {
    const cmake = readFileSync(new URL('../../CMakeLists.txt', import.meta.url), 'utf8');
    const [, version] = cmake.match(/project\(tidings VERSION (\S+)/);

    const output = String(execFileSync(programPath('tidings-broker'), ['--version']));

    assert.ok(output.includes(version), output);
  });

  it('creates a missing folder', async (t) => {
    const { broker } = Fixture.forTest(t);

    await broker.start({ 'data-dir': broker.path('new/with space') });

    assert.match(readFileSync(broker.path('new/with space/FORMAT'), 'utf8'), /^tidings-data 3\s*$/);
  });

  it('keeps its files from other users', async (t) => {
    const { broker } = await Fixture.forTest(t).start();

    const names = readdirSync(broker.dataDir, { recursive: true });

    assert.ok(names.includes('FORMAT'));
    for (const name of names) assert.equal(statSync(broker.path(name)).mode & 0o007, 0, name);
  });

  it('is refused with a file in place of the folder', async (t) => {
    const { broker } = Fixture.forTest(t);
    writeFileSync(broker.path('file'), '');

    await refusesToStart(broker, { 'data-dir': broker.path('file') }, '--data-dir', 'directory');
  });

  it('is refused with another number of shards than the folder has', async (t) => {
    const { broker } = await Fixture.forTest(t).start({ shards: '2' });
    await broker.stop();

    await refusesToStart(broker, { shards: '3' }, '--shards is 3', 'use 2');
  });

  it('is refused on a folder that is in use, and leaves its owner alone', async (t) => {
    const owner = await Fixture.forTest(t).start();
    const { topic, subscription } = await owner.queue();
    await topic.publish(['before']);
    const { dataDir } = owner.broker;

    await refusesToStart(Fixture.forTest(t).broker, { 'data-dir': dataDir }, dataDir, 'another');

    await topic.publish(['during']);
    await owner.restart('SIGKILL');
    assert.deepEqual(texts(await subscription.drain()), ['before', 'during']);
  });

  it('is refused on a folder of an unknown format, which stays as it is', async (t) => {
    const fixture = await Fixture.forTest(t).start();
    const { broker } = fixture;
    const { topic, subscription } = await fixture.queue();
    await topic.publish(['x']);
    await broker.stop();
    const format = readFileSync(broker.path('FORMAT'));
    const files = readdirSync(broker.dataDir, { recursive: true });

    writeFileSync(broker.path('FORMAT'), 'tidings-data 99\n');
    await refusesToStart(broker, {}, 'tidings-data 99');

    assert.deepEqual(readdirSync(broker.dataDir, { recursive: true }), files);
    writeFileSync(broker.path('FORMAT'), format);
    await fixture.start();
    assert.deepEqual(texts(await subscription.drain()), ['x']);
  });

  it('is refused on a port that is in use', async (t) => {
    const { address, metricsAddress } = (await Fixture.forTest(t).start()).broker;
    const { broker } = Fixture.forTest(t);

    await refusesToStart(broker, { listen: address }, address);
    await refusesToStart(broker, { 'metrics-listen': metricsAddress }, metricsAddress);
  });

  it('beyond loopback needs --insecure', async (t) => {
    assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'run this under isolated.sh');
    const { broker } = Fixture.forTest(t);

    for (const listen of ['0.0.0.0:0', ':0', '[::]:0']) {
      await refusesToStart(broker, { listen }, '--insecure');
    }
    await refusesToStart(broker, { 'metrics-listen': ':0' }, '--insecure');
    await broker.start({ listen: '0.0.0.0:0', insecure: true });

    assert.match(broker.address, /^0\.0\.0\.0:[1-9]/);
  });

  it('with a bad flag names its value', async (t) => {
    const { broker } = Fixture.forTest(t);

    await refusesToStart(broker, { listen: 'nowhere' }, 'nowhere');
    await refusesToStart(broker, { 'log-level': 'loud' }, 'loud');
    await refusesToStart(broker, { shards: '0' }, '--shards');
    await refusesToStart(broker, { region: 'eu west' }, '--region', 'eu west');
    await refusesToStart(broker, { 'data-dir': '' }, '--data-dir');
    await refusesToStart(broker, { colour: true }, '--colour');
    assert.deepEqual(readdirSync(broker.dataDir), []);
  });
});

describe('a running broker', () => {
  const fixture = Fixture.forSuite({ 'log-level': 'debug' });

  it('is healthy over HTTP and gRPC', async () => {
    assert.equal((await fixture.broker.get('/healthz')).status, 200);
    assert.deepEqual(await fixture.call(HEALTH_CHECK, Buffer.alloc(0)), SERVING);
  });

  it('lists and describes its services by reflection', async () => {
    const [fileContainingSymbol, listServices] = [0x22, 0x3a];
    const reflect = async (tag, text) => {
      const stream = fixture.api.stream(
        '/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo',
        Buffer.from([tag, text.length, ...Buffer.from(text)]),
      );
      return waitFor('an answer', () => stream.responses[0], { intervalMs: 5 });
    };

    for (const [service, method] of Object.entries({
      'google.pubsub.v1.Publisher': 'CreateTopic',
      'google.pubsub.v1.Subscriber': 'StreamingPull',
      'tidings.v1.Admin': 'WatchBacklog',
    })) {
      assert.ok((await reflect(listServices, '')).includes(service), service);
      assert.ok((await reflect(fileContainingSymbol, service)).includes(method), method);
    }
  });

  it('logs only JSON lines, and no payload', async () => {
    const topic = await fixture.topic({ name: 'projects/a"\n{b}/topics/orders' });
    const subscription = await topic.subscribe();
    await topic.publish(['secret-payload']);
    await subscription.drain();
    const notUtf8 = Buffer.from([0x0a, 0x01, 0xff]);
    await refused(fixture.call('GetTopic', notUtf8), 'INVALID_ARGUMENT', '');
    await topic.delete();
    await fixture.broker.stop();

    for (const line of fixture.broker.logLines) {
      const { time, level, message } = JSON.parse(line);
      assert.ok(Date.parse(time) && level && message, line);
      assert.doesNotMatch(line, /secret-payload/);
    }
  });
});

describe('SIGTERM', () => {
  it('ends waiting calls and streams so that clients retry, then exits with 0', async (t) => {
    const fixture = await Fixture.forTest(t).start();
    const { topic, subscription } = await fixture.queue();
    const stream = subscription.stream();
    const watch = fixture.api.watchBacklog();
    await topic.publish(['x']);
    await stream.receive(1);
    const pulling = subscription.call('Pull', { maxMessages: 1 }).then(
      ({ receivedMessages }) => `${receivedMessages.length} messages`,
      (error) => error.message,
    );
    await subscription.pullNow();

    assert.deepEqual(await fixture.broker.stop(), { code: 0, signal: null });

    // The broker's own words, and not those of a dropped connection.
    assert.match(await stream.ended(), /^UNAVAILABLE: .*broker/);
    assert.match(await watch.ended(), /^UNAVAILABLE: .*broker/);
    assert.match(await pulling, /^0 messages$|UNAVAILABLE: .*broker/);
  });

  it('with --stop-delay first reports unready, and serves on', async (t) => {
    const fixture = await Fixture.forTest(t).start({ 'stop-delay': '3' });
    const { broker } = fixture;
    const { topic, subscription } = await fixture.queue();

    const stopping = broker.stop();

    await waitFor('/readyz to fail', async () => (await broker.get('/readyz')).status === 503);
    await waitFor('the health check to fail', async () =>
      NOT_SERVING.equals(await fixture.call(HEALTH_CHECK, Buffer.alloc(0))),
    );
    assert.equal((await broker.get('/healthz')).status, 200);
    await topic.publish(['x']);
    assert.deepEqual(texts(await subscription.drain()), ['x']);
    assert.equal((await stopping).code, 0);
  });
});
