import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { describe, it } from 'node:test';

import { waitFor } from '../support/wait.mjs';
import { Api } from './api.mjs';
import { Fixture, texts } from './fixture.mjs';

/** A raw connection, and all that it has received. */
async function open(t, address) {
  const socket = connect(Number(address.split(':').at(-1)), '127.0.0.1').setNoDelay();
  t.after(() => socket.destroy());
  const connection = { socket, text: '' };
  socket.on('data', (bytes) => (connection.text += bytes)).on('error', () => {});
  await once(socket, 'connect');
  return connection;
}

function post(path, fields) {
  const body = JSON.stringify(fields);
  return `POST /v1/${path} HTTP/1.1\r\nHost: b\r\nContent-Length: ${body.length}\r\n\r\n${body}`;
}

/** Returns once the broker has the pull: it follows a request that has been answered. */
async function startPull(t, fixture, subscription) {
  const connection = await open(t, fixture.broker.address);
  const pull = post(`${subscription.name}:pull`, { maxMessages: 1 });
  connection.socket.write(`GET /v1/${subscription.name} HTTP/1.1\r\n\r\n${pull}`);
  await waitFor('the first answer', () => connection.text.endsWith('}'), { intervalMs: 5 });
  connection.text = '';
  return connection;
}

describe('the port that gRPC and REST share', { concurrency: true }, () => {
  const fixture = Fixture.forSuite();

  it('serves both while other connections are silent or stuck', async (t) => {
    const { address } = fixture.broker;
    const { name } = await fixture.topic();
    for (const start of ['', 'P', 'PRI', 'PRI ', 'GET /v1/', post(name, { a: 1 }).slice(0, -1)]) {
      for (let i = 0; i < 10; i++) (await open(t, address)).socket.write(start);
    }
    const api = new Api(address);
    t.after(() => api.close());

    assert.equal((await api.call('GetTopic', { topic: name }, { timeoutMs: 20_000 })).name, name);
    const signal = AbortSignal.timeout(20_000);
    assert.equal((await fetch(`http://${address}/v1/${name}`, { signal })).status, 200);
  });

  it('drops the oldest silent connection once there are too many', async (t) => {
    const own = await Fixture.forTest(t).start();
    const oldest = once((await open(t, own.broker.address)).socket, 'close');

    for (let i = 0; i < 1024; i++) await open(t, own.broker.address);

    const start = performance.now();
    await oldest;
    assert.ok(performance.now() - start < 30_000, 'it was closed only for its long silence');
    await own.topic();
  });

  it('answers what is neither in JSON, and hangs up', async (t) => {
    const connection = await open(t, fixture.broker.address);

    connection.socket.write(Buffer.from('160301020001', 'hex')); // How TLS starts.

    await once(connection.socket, 'end');
    assert.match(connection.text, /^HTTP\/1.1 400 .*"message":"[^"]*without TLS"/s);
  });

  it('leases nothing to a pull whose client has hung up', async (t) => {
    const { topic, subscription } = await fixture.queue({ ackDeadlineSeconds: 600 });
    const connection = await startPull(t, fixture, subscription);

    // Shutting only this side looks the same to the broker, and shows when it is done.
    await new Promise((resolve) => connection.socket.end(resolve));
    await fetch(`http://${fixture.broker.address}/v1/${topic.name}`);
    await topic.publish(['x']);

    await waitFor('the pull to end', () => connection.text.includes('}'), { intervalMs: 5 });
    assert.match(connection.text, /^HTTP\/1.1 499 /);
    assert.deepEqual(texts(await subscription.pull(1)), ['x']);
  });

  it('answers a waiting pull before it stops', async (t) => {
    const own = await Fixture.forTest(t).start();
    const connection = await startPull(t, own, (await own.queue()).subscription);
    const closed = once(connection.socket, 'close');

    assert.deepEqual(await own.broker.stop(), { code: 0, signal: null });

    await closed;
    assert.match(connection.text, /^HTTP\/1.1 503 .*"status":"UNAVAILABLE"/s);
  });
});
