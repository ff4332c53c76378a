import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { describe, it } from 'node:test';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';

import { PubSub, v1 } from '@google-cloud/pubsub';

import { Fixture, newProject, texts } from './fixture.mjs';

const MAX_BODY_BYTES = 10_485_760;
const base64 = (data) => Buffer.from(data).toString('base64');

describe('REST', { concurrency: true }, () => {
  const fixture = Fixture.forSuite();
  const urlOf = (path) => `http://${fixture.broker.address}/v1/${path}`;

  /** Sends an object as JSON, and a string or bytes as they are. */
  async function send(method, path, body, headers) {
    const raw = body === undefined || typeof body === 'string' || Buffer.isBuffer(body);
    const response = await fetch(urlOf(path), {
      method,
      headers,
      body: raw ? body : JSON.stringify(body),
    });
    assert.match(response.headers.get('content-type'), /^application\/json/);
    return { status: response.status, json: await response.json() };
  }

  async function ok(...request) {
    const { status, json } = await send(...request);
    assert.equal(status, 200, JSON.stringify(json));
    return json;
  }

  async function fails(sent, code, status, words) {
    const response = await sent;
    assert.equal(response.status, code, JSON.stringify(response.json));
    const { message, ...rest } = response.json.error;
    assert.deepEqual(rest, { code, status });
    assert.ok(message.includes(words), `"${words}" is not in: ${message}`);
  }

  const invalid = (sent, words) => fails(sent, 400, 'INVALID_ARGUMENT', words);

  it('creates, reads, updates, lists and deletes resources', async () => {
    const project = newProject();
    const [topic, name] = [`${project}/topics/orders`, `${project}/subscriptions/billing`];
    assert.equal((await ok('PUT', topic)).name, topic);
    const created = await ok('PUT', name, { topic, expirationPolicy: {}, labels: null });
    assert.deepEqual(created, {
      name,
      topic,
      pushConfig: {},
      ackDeadlineSeconds: 10,
      messageRetentionDuration: '604800s',
      expirationPolicy: {},
      state: 'ACTIVE',
    });
    await fails(send('PUT', name, { topic }), 409, 'ALREADY_EXISTS', name);

    const subscription = { ack_deadline_seconds: '30', labels: { team: 'a' } };
    await ok('PATCH', name, { subscription, updateMask: 'labels' });
    await ok('PATCH', `${name}?updateMask=ackDeadlineSeconds%2CbigqueryConfig`, { subscription });

    const updated = { ...created, ackDeadlineSeconds: 30, labels: { team: 'a' } };
    assert.deepEqual(await ok('GET', `${name}?alt=json&prettyPrint=false`), updated);
    assert.equal((await ok('GET', `${name}?%24alt=json%3Benum-encoding=int`)).state, 1);
    assert.deepEqual(await ok('GET', `${topic}/subscriptions`), { subscriptions: [name] });
    assert.deepEqual(await ok('DELETE', name), {});
    await fails(send('GET', name), 404, 'NOT_FOUND', name);
  });

  it('pages through a list, whose names may hold + and %', async () => {
    const project = newProject();
    for (const id of ['a%2541', 'a+b', 'abc']) await ok('PUT', `${project}/topics/${id}`);

    const first = await ok('GET', `${project}/topics?pageSize=2`);
    const rest = await ok('GET', `${project}/topics?pageToken=${first.nextPageToken}`);

    const ids = ({ topics }) => topics.map(({ name }) => name.split('/').at(-1));
    assert.deepEqual([ids(first), ids(rest)], [['a%41', 'a+b'], ['abc']]);
  });

  it('shares its messages and ack ids with gRPC', async () => {
    const { topic, subscription } = await fixture.queue();
    const data = randomBytes(300);
    const attributes = { 'quote"d': 'line\nbreak \\ é 🎉', empty: '' };
    const { messageIds } = await ok('POST', `${topic.name}:publish`, {
      messages: [{ data: data.toString('base64url'), attributes, orderingKey: 'k' }],
    });
    const [overGrpc] = await subscription.pull(1);
    assert.deepEqual(overGrpc.message.data, data);
    await ok('POST', `${subscription.name}:modifyAckDeadline`, { ackIds: [overGrpc.ackId] });

    const pulled = await ok('POST', `${subscription.name}:pull`, { maxMessages: 5 });

    const [{ ackId, message }] = pulled.receivedMessages;
    const { publishTime, ...rest } = message;
    assert.deepEqual(rest, {
      data: base64(data),
      attributes,
      messageId: messageIds[0],
      orderingKey: 'k',
    });
    assert.equal(Math.floor(Date.parse(publishTime) / 1000), overGrpc.message.publishTime.seconds);
    assert.deepEqual(await ok('POST', `${subscription.name}:acknowledge`, { ackIds: [ackId] }), {});
    await subscription.backlogReaches(0);
  });

  it('answers a pull that finds nothing with {}, within X-Server-Timeout', async () => {
    const { subscription } = await fixture.queue();
    const start = performance.now();

    const headers = { 'x-server-timeout': '0.4' };
    assert.deepEqual(
      await ok('POST', `${subscription.name}:pull`, { maxMessages: 1 }, headers),
      {},
    );

    assert.ok(performance.now() - start < 15_000, 'it waited as long as a pull with no timeout');
  });

  it('lists the failed ack ids of an exactly-once subscription in error.details', async () => {
    const { topic, subscription } = await fixture.queue({ enableExactlyOnceDelivery: true });
    await topic.publish(['x']);
    const [stale] = await subscription.pull(1);
    await subscription.setDeadline([stale], 0);
    await subscription.pull(1);

    const { json } = await send('POST', `${subscription.name}:acknowledge`, {
      ackIds: [stale.ackId],
    });

    assert.deepEqual(json.error?.details, [
      {
        '@type': 'type.googleapis.com/google.rpc.ErrorInfo',
        reason: 'EXACTLY_ONCE_ACKID_FAILURE',
        domain: 'pubsub.googleapis.com',
        metadata: { [stale.ackId]: 'PERMANENT_FAILURE_INVALID_ACK_ID' },
      },
    ]);
  });

  it('carries the largest message both ways, compressed or not', async () => {
    const { topic, subscription } = await fixture.queue();
    const data = base64(randomBytes(7_800_000));
    const body = JSON.stringify({ messages: [{ data }] }).padEnd(MAX_BODY_BYTES);

    await ok('POST', `${topic.name}:publish`, body);
    const compressed = gzipSync(body, { level: 1 });
    await ok('POST', `${topic.name}:publish`, compressed, { 'content-encoding': 'gzip' });

    for (let i = 0; i < 2; i++) {
      const pulled = await ok('POST', `${subscription.name}:pull`, { maxMessages: 1 });
      assert.ok(pulled.receivedMessages[0].message.data === data, 'the data differs');
    }
  });

  it('refuses bodies that are too large, too deep or too wide', async () => {
    const { topic, subscription } = await fixture.queue();
    const publish = (...request) => send('POST', `${topic.name}:publish`, ...request);
    const oversize = '{"messages":[{"data":"eA=="}]}'.padEnd(MAX_BODY_BYTES + 1);

    await invalid(publish(oversize), 'larger than 10485760 bytes');
    await invalid(publish(gzipSync(oversize), { 'content-encoding': 'gzip' }), 'larger than');
    await invalid(publish(`{"messages":${'['.repeat(1e6)}${']'.repeat(1e6)}}`), 'nested');
    await invalid(publish(`{"messages":[${'{},'.repeat(1e6)}{}]}`), 'more than 200000 values');
    await invalid(publish('{}', { 'x-long': 'x'.repeat(40_000) }), 'headers are larger');

    assert.deepEqual(await subscription.pullNow(), []);
  });

  it('says where a body is wrong', async () => {
    const { name } = await fixture.topic();
    const publish = (body) => send('POST', `${name}:publish`, body);

    await invalid(publish('{"messages":'), 'not valid JSON');
    await invalid(publish({ messages: [{ dta: '' }] }), 'messages[0] has the unknown field "dta"');
    await invalid(publish({ messages: [{ data: 'hello!' }] }), 'messages[0].data is "hello!"');
    await invalid(publish({ messages: [{}] }), 'messages[0] is empty');
  });

  it('refuses by name what is not built', async () => {
    const { name, project } = await fixture.topic();
    const notBuilt = (sent, words) => fails(sent, 501, 'UNIMPLEMENTED', words);

    await notBuilt(send('GET', `${project}/schemas`), 'SchemaService/ListSchemas');
    await notBuilt(send('GET', `${name}:getIamPolicy`), 'getIamPolicy');
    await notBuilt(send('POST', `${project}:testMessageTransforms`, {}), 'testMessageTransforms');
    await notBuilt(send('GET', `../v1beta2/${name}`), 'v1beta');
    await fails(send('GET', 'queues'), 404, 'NOT_FOUND', '/v1/queues');
  });

  it('lets no web page publish or purge', async () => {
    const { topic, subscription } = await fixture.queue();
    await topic.publish(['kept']);

    for (const origin of ['https://page.example', 'null', `http://${fixture.broker.address}`]) {
      for (const [path, body] of [
        [`${topic.name}:publish`, { messages: [{ data: base64('forged') }] }],
        [`${subscription.name}:seek`, { time: '2100-01-01T00:00:00Z' }],
      ]) {
        const sent = send('POST', path, body, { origin, 'content-type': 'text/plain' });
        await fails(sent, 403, 'PERMISSION_DENIED', 'web page');
      }
    }
    const disguised = { 'x-http-method-override': 'DELETE' };
    await invalid(send('GET', subscription.name, undefined, disguised), 'must be POST');

    assert.deepEqual(texts(await subscription.drain()), ['kept']);
  });

  it('serves curl: plain, chunked, with 100 Continue, and on one connection', async () => {
    const { topic, subscription } = await fixture.queue();
    const request = (text, ...headers) => [
      ...['--silent', '--show-error', '--fail', '--expect100-timeout', '600'],
      ...['--write-out', ' connects=%{num_connects}\n'],
      ...headers.flatMap((header) => ['--header', header]),
      ...['--data', JSON.stringify({ messages: [{ data: base64(text) }] })],
      urlOf(`${topic.name}:publish`),
    ];

    const { stdout } = await promisify(execFile)(
      'curl',
      [
        ...[...request('a'), '--next'],
        ...[...request('b', 'Transfer-Encoding: chunked'), '--next'],
        ...request('c', 'Expect: 100-continue'),
      ],
      { timeout: 60_000 },
    );

    assert.deepEqual(stdout.match(/connects=\d/g), ['connects=1', 'connects=0', 'connects=0']);
    assert.deepEqual(texts(await subscription.drain()), ['a', 'b', 'c']);
  });

  it("serves Google's Node client with fallback: true", async (t) => {
    assert.equal(process.env.METADATA_SERVER_DETECTION, 'none', 'run this under isolated.sh');
    const { OAuth2Client } = await import('google-auth-library');
    // Over REST the client wants a token even for an emulator.
    const authClient = new OAuth2Client();
    authClient.setCredentials({ access_token: 'unused' });
    const options = { fallback: true, protocol: 'http', authClient };
    const projectId = `p-${randomUUID()}`;
    const pubsub = new PubSub({ ...options, projectId, apiEndpoint: fixture.broker.address });
    const subscriber = new v1.SubscriberClient(await pubsub.getClientConfig());
    t.after(() => Promise.all([pubsub.close(), subscriber.close()]));

    const [topic] = await pubsub.createTopic('orders');
    const [subscription] = await topic.createSubscription('billing');
    await subscription.setMetadata({ ackDeadlineSeconds: 30, labels: { team: 'a' } });
    const [snapshot] = await subscription.createSnapshot('start');
    const id = await topic.publishMessage({ data: Buffer.from('x'), attributes: { k: 'v' } });

    const pull = async () => {
      const [pulled] = await subscriber.pull({ subscription: subscription.name, maxMessages: 1 });
      return pulled.receivedMessages[0];
    };
    const { ackId, message } = await pull();
    assert.deepEqual([message.messageId, String(message.data)], [id, 'x']);
    await subscriber.acknowledge({ subscription: subscription.name, ackIds: [ackId] });
    await subscription.seek(snapshot.name);
    assert.equal((await pull()).message.messageId, id);

    const [metadata] = await subscription.getMetadata();
    assert.deepEqual([metadata.ackDeadlineSeconds, metadata.state], [30, 'ACTIVE']);
    assert.equal((await pubsub.getTopics())[0].length, 1);
    await pubsub.detachSubscription(subscription.name);
    await subscription.delete();
    await assert.rejects(subscription.getMetadata(), /does not exist/);
  });
});
