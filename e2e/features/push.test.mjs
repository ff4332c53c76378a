import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { after, describe, it } from 'node:test';

import { Fixture, numbered, refused, texts } from '../broker/fixture.mjs';
import { parseSamples } from '../support/prometheus.mjs';
import { waitFor } from '../support/wait.mjs';
import { Brokers, describeOnOneAndThree } from './fixture.mjs';
import { Authority, Endpoint } from './push-endpoint.mjs';

const MAX_WINDOW = 16;
const COUNT = 'pubsub_subscription_push_request_count';

const ack = () => 204;
const hang = () => {};
const pushTo = (pushEndpoint, more) => ({ pushConfig: { pushEndpoint, ...more } });

const authority = new Authority();
const stranger = new Authority();
after(() => [authority, stranger].forEach((each) => each.remove()));

/** The subscription's series of one metric, from all of these brokers. */
async function series(members, subscription, metric, labels = {}) {
  const wanted = Object.entries({ subscription_id: subscription.name.split('/')[3], ...labels });
  const read = async ({ broker }) => parseSamples(await (await broker.get('/metrics')).text());
  return (await Promise.all(members.map(read)))
    .flat()
    .filter((each) => each.name === metric && wanted.every(([k, v]) => each.labels[k] === v))
    .map(({ value }) => value);
}

function counted(members, subscription, labels, atLeast = 1) {
  return waitFor(`${atLeast} requests with ${JSON.stringify(labels)}`, async () => {
    const values = await series(members, subscription, COUNT, labels);
    return values.reduce((sum, value) => sum + value, 0) >= atLeast;
  });
}

/** Waits until this many brokers push the subscription. */
function pushersAre(members, subscription, count) {
  const windows = () => series(members, subscription, 'tidings_subscription_push_window');
  return waitFor(`${count} pushers`, async () => (await windows()).length === count);
}

function warnings(members, subscription) {
  return members
    .flatMap(({ broker }) => broker.logLines)
    .filter((line) => line.includes(subscription.name) && line.includes('a push failed'));
}

function declareTests(brokers) {
  const serve = (t, respond, credentials) =>
    new Endpoint(respond, credentials).listen(t, brokers.testHost);

  async function deadLetters() {
    const { topic, subscription } = await brokers.queue();
    return [subscription, { deadLetterTopic: topic.name, maxDeliveryAttempts: 5 }];
  }

  it("posts a message in Google's envelope", async (t) => {
    const endpoint = await serve(t, ack);
    const { topic, subscription } = await brokers.queue(pushTo(`${endpoint.url}/in?token=a%20b`));
    const witness = await topic.subscribe();
    const data = Buffer.from([0, 0xfb, 0xff]);
    const attributes = { 'quote"': 'line\r\n\u0000é😀' };
    const [id] = await topic.publish([{ data, attributes, orderingKey: 'k' }]);

    const [{ request, envelope }] = await endpoint.receive(1);
    const [{ message }] = await witness.pull(1);
    const { seconds, nanos = 0 } = message.publishTime;
    const time = new Date(seconds * 1000 + Math.floor(nanos / 1e6)).toISOString();
    assert.equal(`${request.method} ${request.url}`, 'POST /in?token=a%20b');
    assert.equal(request.headers['content-type'], 'application/json');
    assert.deepEqual(envelope, {
      message: {
        attributes,
        data: data.toString('base64'),
        messageId: id,
        message_id: id,
        orderingKey: 'k',
        publishTime: time,
        publish_time: time,
      },
      subscription: subscription.name,
    });
    await subscription.backlogReaches(0);
  });

  it('pushes each message once, from one broker, over connections that it reuses', async (t) => {
    const endpoint = await serve(t, ack);
    const { topic, subscription } = await brokers.queue(pushTo(endpoint.url));
    const sent = numbered(300);
    for (let i = 0; i < sent.length; i += 25) await topic.publish(sent.slice(i, i + 25));

    await endpoint.receive(sent.length);
    await subscription.backlogReaches(0);
    assert.deepEqual(endpoint.texts.sort(), sent);
    assert.ok(endpoint.connections <= MAX_WINDOW, `${endpoint.connections} connections`);
    await pushersAre(brokers.members, subscription, 1);
    await counted(brokers.members, subscription, { response_class: 'ack' }, sent.length);
  });

  it('sends the largest message unwrapped, with no type and no metadata', async (t) => {
    const endpoint = await serve(t, ack);
    const { topic } = await brokers.queue(pushTo(endpoint.url, { noWrapper: {} }));
    const data = randomBytes(9_999_000);
    await topic.publish([{ data, attributes: { 'Content-Type': 'text/plain' } }]);

    const [{ request, body }] = await endpoint.receive(1);
    assert.ok(body.equals(data));
    const names = Object.keys(request.headers).sort();
    assert.deepEqual(names, ['accept', 'content-length', 'host', 'user-agent']);
  });

  it('writes attributes as headers, except those that would change the request', async (t) => {
    const endpoint = await serve(t, ack);
    const noWrapper = { writeMetadata: true };
    const { topic, subscription } = await brokers.queue(pushTo(endpoint.url, { noWrapper }));
    const attributes = {
      'Content-Type': 'text/csv',
      empty: '',
      Host: 'elsewhere',
      Authorization: 'Bearer forged',
      'Content-Length': '1',
      'Transfer-Encoding': 'chunked',
      'X-Goog-Pubsub-Message-Id': '0',
      value: 'a\r\nInjected: 1',
      'name: a\r\nInjected': '1',
    };
    const [id] = await topic.publish([{ attributes, orderingKey: 'k\r\nInjected: 1' }]);

    const [{ request, body }] = await endpoint.receive(1);
    const { 'x-goog-pubsub-publish-time': time, ...headers } = request.headers;
    assert.match(time, /^\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}Z$/);
    assert.equal(body.length, 0);
    assert.deepEqual(headers, {
      accept: '*/*',
      'content-length': '0',
      'content-type': 'text/csv',
      empty: '',
      host: new URL(endpoint.url).host,
      'user-agent': 'CloudPubSub-Google',
      'x-goog-pubsub-message-id': id,
      'x-goog-pubsub-subscription-name': subscription.name,
    });
  });

  for (const [status, responseClass] of [
    [200, 'ack'],
    [202, 'ack'],
    [203, 'invalid'],
    [307, 'invalid'],
    [429, 'remote_server_4xx'],
    [500, 'remote_server_5xx'],
  ]) {
    const acks = responseClass === 'ack';
    it(`takes ${status} for ${acks ? 'an ack' : 'a nack, and follows no Location'}`, async (t) => {
      const endpoint = await serve(t, ({ response }) => {
        response.setHeader('Location', '/moved');
        return endpoint.pushes.length === 1 ? status : 204;
      });
      const { topic, subscription } = await brokers.queue(pushTo(endpoint.url));
      await topic.publish(['a']);

      await endpoint.receive(acks ? 1 : 2);
      await subscription.backlogReaches(0);
      const paths = endpoint.pushes.map(({ request }) => request.url);
      assert.deepEqual(paths, acks ? ['/'] : ['/', '/']);
      const labels = { response_class: responseClass, response_code: String(status) };
      await counted(brokers.members, subscription, labels);
    });
  }

  it('takes 102 for an ack at once, and lets the endpoint finish', async (t) => {
    const endpoint = await serve(t, ({ response }) => response.writeProcessing());
    const fields = { ...pushTo(endpoint.url), ackDeadlineSeconds: 600 };
    const { topic, subscription } = await brokers.queue(fields);
    await topic.publish(['a']);

    const [push] = await endpoint.receive(1);
    await counted(brokers.members, subscription, { response_code: '102', response_class: 'ack' });
    await subscription.backlogReaches(0);
    assert.ok(push.isOpen);
    push.answer(500);
    await topic.publish(['b']);
    await endpoint.receive(2);
    assert.deepEqual(endpoint.texts, ['a', 'b']);
  });

  it('stops reading a response that goes on and on, and heeds its status', async (t) => {
    const endpoint = await serve(t, ({ response }) => void response.write(Buffer.alloc(100_000)));
    const fields = { ...pushTo(endpoint.url), ackDeadlineSeconds: 600 };
    const { topic, subscription } = await brokers.queue(fields);
    await topic.publish(['a']);

    await endpoint.receive(1);
    await waitFor('the connection to close', () => endpoint.open.length === 0);
    await subscription.backlogReaches(0);
    assert.equal(endpoint.pushes.length, 1);
  });

  it('counts a lost connection and the ack deadline as failed attempts', async (t) => {
    const [, deadLetterPolicy] = await deadLetters();
    const steps = [({ request }) => void request.socket.destroy(), hang, ack];
    const endpoint = await serve(t, (push) => steps[endpoint.pushes.length - 1](push));
    const fields = { ...pushTo(endpoint.url), deadLetterPolicy };
    const { topic, subscription } = await brokers.queue(fields);
    await topic.publish(['a']);

    const pushes = await endpoint.receive(3);
    const attempts = pushes.map(({ envelope }) => envelope.deliveryAttempt);
    assert.deepEqual(attempts, [1, 2, 3]);
    assert.ok(pushes[2].at - pushes[0].at >= 10_000);
    assert.ok(!pushes[1].isOpen);
    await counted(brokers.members, subscription, { response_code: 'connection_lost' });
    await counted(brokers.members, subscription, { response_class: 'deadline_exceeded' });
  });

  it('starts with four requests, doubles them up to the cap, and falls back to one', async (t) => {
    const endpoint = await serve(t, hang);
    const fields = { ...pushTo(endpoint.url), ackDeadlineSeconds: 600 };
    const { topic, subscription } = await brokers.queue(fields);
    await topic.publish(numbered(100));

    let total = 0;
    for (const [window, status] of [[4, 204], [8, 204], [16, 204], [16, 503], [1, 204], [2]]) {
      await endpoint.receive((total += window));
      const gauge = (name) =>
        series(brokers.members, subscription, `tidings_subscription_push_${name}`);
      assert.deepEqual(await gauge('window'), [window]);
      assert.deepEqual(await gauge('open_requests'), [window]);
      assert.equal(endpoint.open.length, window);
      if (status) for (const push of endpoint.open) push.answer(status);
    }
  });

  it('pauses twice as long after each failure, and dead-letters after the last', async (t) => {
    const [dead, deadLetterPolicy] = await deadLetters();
    const endpoint = await serve(t, () => 500);
    const fields = { ...pushTo(`${endpoint.url}/secret?secret`), deadLetterPolicy };
    const { topic, subscription } = await brokers.queue(fields);
    await topic.publish(['a']);

    assert.deepEqual(texts(await dead.pull(1)), ['a']);
    await subscription.backlogReaches(0);
    const { pushes } = endpoint;
    const attempts = pushes.map(({ envelope }) => envelope.deliveryAttempt);
    assert.deepEqual(attempts, [1, 2, 3, 4, 5]);
    for (let i = 1; i < 5; i++) assert.ok(pushes[i].at - pushes[i - 1].at >= 50 * 2 ** i);

    const [warning, ...others] = warnings(brokers.members, subscription);
    assert.deepEqual(others, []);
    assert.ok(warning.includes(endpoint.url) && warning.includes('answered 500'), warning);
    assert.doesNotMatch(warning, /secret/);
  });

  it("waits for the retry policy's backoff where that is longer", async (t) => {
    const endpoint = await serve(t, () => (endpoint.pushes.length === 1 ? 500 : 204));
    const retryPolicy = { minimumBackoff: { seconds: 2 } };
    const { topic } = await brokers.queue({ ...pushTo(endpoint.url), retryPolicy });
    await topic.publish(['a']);

    const [first, second] = await endpoint.receive(2);
    assert.ok(second.at - first.at >= 1900);
  });

  it('counts no attempt while the endpoint has yet to start', async (t) => {
    const [dead, deadLetterPolicy] = await deadLetters();
    const port = 18_080 + brokers.members.length; // Below those that the kernel gives out.
    const fields = { ...pushTo(`http://${brokers.testHost}:${port}`), deadLetterPolicy };
    const { topic, subscription } = await brokers.queue({ ...fields, enableMessageOrdering: true });
    await topic.publishEach(['a', { data: 'b', orderingKey: 'k' }]);
    await counted(brokers.members, subscription, { response_code: 'no_connection' }, 12);
    const metric = 'tidings_subscription_push_pause_seconds';
    const [pause] = await series(brokers.members, subscription, metric);
    assert.ok(pause <= 1, `${pause} s`);

    const endpoint = await new Endpoint(ack).listen(t, brokers.testHost, port);
    for (const { envelope } of await endpoint.receive(2)) assert.equal(envelope.deliveryAttempt, 1);
    await subscription.backlogReaches(0);
    assert.deepEqual(await dead.pullNow(), []);
  });

  it('pushes one message of a key at a time, in order, through a failure', async (t) => {
    const done = { a: [], b: [] };
    const overlaps = [];
    const keyOf = (push) => push.envelope.message.orderingKey;
    const endpoint = await serve(t, (push) => {
      if (endpoint.open.filter((each) => keyOf(each) === keyOf(push)).length > 1) {
        overlaps.push(push.text);
      }
      const fails = endpoint.pushes.length === 5;
      if (!fails) done[keyOf(push)].push(push.text);
      setTimeout(() => push.answer(fails ? 500 : 204), 5);
    });
    const fields = { ...pushTo(endpoint.url), enableMessageOrdering: true };
    const { topic, subscription } = await brokers.queue(fields);
    const sent = { a: numbered(10, 'a'), b: numbered(10, 'b') };
    for (const [orderingKey, all] of Object.entries(sent)) {
      await topic.publish(all.map((data) => ({ data, orderingKey })));
    }

    await endpoint.receive(21);
    await subscription.backlogReaches(0);
    assert.deepEqual(done, sent);
    assert.deepEqual(overlaps, []);
  });

  it('keeps the backlog from pull to push and back', async (t) => {
    const endpoint = await serve(t, ack);
    const { topic, subscription } = await brokers.queue();
    await topic.publish(['waiting']);
    await subscription.call('ModifyPushConfig', pushTo(endpoint.url));
    await endpoint.receive(1);
    await subscription.backlogReaches(0);
    await refused(subscription.pullNow(), 'FAILED_PRECONDITION', 'push');

    endpoint.respond = () => 503;
    await topic.publish(['refused']);
    await endpoint.receive(2);
    await subscription.call('ModifyPushConfig', { pushConfig: {} });
    await pushersAre(brokers.members, subscription, 0);
    await topic.publish(['later']);
    assert.deepEqual(texts(await subscription.pull(2)), ['later', 'refused']);
    assert.ok(!endpoint.texts.includes('later'));
  });

  it('starts afresh with a new endpoint, and still hears the old one', async (t) => {
    const [old, next] = [await serve(t, hang), await serve(t, ack)];
    const fields = { ...pushTo(old.url), ackDeadlineSeconds: 600 };
    const { topic, subscription } = await brokers.queue(fields);
    await topic.publish(numbered(10));
    await old.receive(4);

    await subscription.update(['push_config'], pushTo(next.url));
    await next.receive(6);
    for (const push of old.open) push.answer(204);
    await subscription.backlogReaches(0);
    assert.deepEqual([...old.texts, ...next.texts].sort(), numbered(10));
  });

  for (const method of ['DetachSubscription', 'DeleteSubscription']) {
    it(`stops on ${method}`, async (t) => {
      const [endpoint, witness] = [await serve(t, ack), await serve(t, ack)];
      const { topic, subscription } = await brokers.queue(pushTo(endpoint.url));
      await topic.subscribe(pushTo(witness.url));
      await pushersAre(brokers.members, subscription, 1);

      await subscription.call(method);
      await pushersAre(brokers.members, subscription, 0);
      await topic.publish(['a']);
      await witness.receive(1);
      assert.equal(endpoint.connections, 0);
    });
  }

  it('pushes over HTTPS only to a trusted certificate for that host', async (t) => {
    const name = `IP:${brokers.testHost}`;
    const trusted = await serve(t, ack, authority.issue(name));
    const { topic } = await brokers.queue(pushTo(trusted.url));
    const untrusted = [];
    for (const credentials of [stranger.issue(name), authority.issue('DNS:other.test')]) {
      const endpoint = await serve(t, ack, credentials);
      untrusted.push([endpoint, await topic.subscribe(pushTo(endpoint.url))]);
    }
    await topic.publish(['a']);

    assert.equal((await trusted.receive(1))[0].text, 'a');
    for (const [endpoint, subscription] of untrusted) {
      await counted(brokers.members, subscription, { response_code: 'untrusted_certificate' });
      assert.deepEqual(endpoint.pushes, []);
      assert.match(warnings(brokers.members, subscription)[0], /certificate/);
    }
  });

  it('counts no attempt on TLS connections that the endpoint has ended', async (t) => {
    const [, deadLetterPolicy] = await deadLetters();
    const endpoint = await serve(t, hang, authority.issue(`IP:${brokers.testHost}`));
    const fields = { ...pushTo(endpoint.url), deadLetterPolicy };
    const { topic, subscription } = await brokers.queue(fields);
    const fill = (count) => waitFor(`${count} open pushes`, () => endpoint.open.length === count);
    await topic.publish(numbered(12));
    for (const window of [4, 8]) {
      await fill(window);
      for (const push of endpoint.open) push.answer(204);
    }
    await subscription.backlogReaches(0);
    // As a server does when they have been idle for a while.
    for (const socket of new Set(endpoint.pushes.map(({ request }) => request.socket))) {
      await new Promise((resolve) => socket.end(resolve).destroySoon());
    }

    await topic.publish(['a']);
    await fill(1);
    assert.equal(endpoint.open[0].envelope.deliveryAttempt, 1);
  });

  if (brokers.cluster) {
    it("never connects to a broker's peer port", async () => {
      for (const { peerAddress } of brokers.members) {
        const { topic, subscription } = await brokers.queue(pushTo(`http://${peerAddress}`));
        await topic.publish(['a']);
        await counted(brokers.members, subscription, { response_code: 'address_refused' });
        assert.match(warnings(brokers.members, subscription)[0], /peer port/);
      }
    });
  }
}

function declareFailoverTests(size) {
  const KEYS = ['a', 'b', 'c', 'd'];

  /** Four requests hang at the broker that pushes, and more messages wait. */
  async function startPushing(t, fields) {
    const brokers = new Brokers(size, { shards: '1' });
    t.after(() => brokers.remove());
    await brokers.start();
    const crash = await brokers.planLeaderCrash();
    const endpoint = await new Endpoint(hang).listen(t, brokers.testHost);
    const { topic, subscription } = await brokers.queue({ ...pushTo(endpoint.url), ...fields });
    for (const orderingKey of KEYS) {
      await topic.publish(numbered(5, orderingKey).map((data) => ({ data, orderingKey })));
    }
    await endpoint.receive(4);
    return { brokers, crash, endpoint, subscription };
  }

  it(`pushes every message after a crash, with ${size} broker(s)`, async (t) => {
    const { crash, endpoint, subscription } = await startPushing(t);
    endpoint.respond = ack;
    await crash();

    await endpoint.receive(24);
    await subscription.backlogReaches(0);
    assert.deepEqual(
      endpoint.texts.slice(4).sort(),
      KEYS.flatMap((key) => numbered(5, key)),
    );
  });

  it(`hears the open requests out before it stops, with ${size} broker(s)`, async (t) => {
    const { brokers, endpoint, subscription } = await startPushing(t, { ackDeadlineSeconds: 600 });
    const pusher = (await brokers.cluster?.leaderOf(1)) ?? brokers.members[0];
    const exit = brokers.cluster ? pusher.stop() : pusher.broker.stop();
    await pushersAre([pusher], subscription, 0);
    // The next leader knows of no leases, so it repeats those four.
    if (brokers.cluster) await endpoint.receive(8);
    for (const push of endpoint.pushes.slice(0, 4)) push.answer(204);

    assert.equal((await exit).code, 0);
    if (!brokers.cluster) await pusher.start({ shards: '1' });
    await subscription.backlogReaches(16);
  });

  // Leases of ordered messages outlast their broker, so here they have to be given back.
  it(`goes on in order when requests outlast the stop, with ${size} broker(s)`, async (t) => {
    const fields = { ackDeadlineSeconds: 600, enableMessageOrdering: true };
    const { brokers, endpoint, subscription } = await startPushing(t, fields);
    endpoint.respond = ack;
    if (brokers.cluster) await (await brokers.cluster.leaderOf(1)).stop();
    else await brokers.members[0].restart('SIGTERM');

    await endpoint.receive(24);
    await subscription.backlogReaches(0);
    for (const key of KEYS) {
      const ofKey = endpoint.texts.slice(4).filter((text) => text.startsWith(key));
      assert.deepEqual(ofKey, numbered(5, key));
    }
  });
}

function declareProcessTests() {
  it('checks the address behind a name against the flags, and uses no proxy', async (t) => {
    const proxy = await new Endpoint(ack).listen(t, '127.0.0.2');
    const allowed = await new Endpoint(ack).listen(t, '127.0.0.2');
    const denied = await new Endpoint(ack).listen(t, '127.0.0.1');
    const fixture = Fixture.forTest(t);
    fixture.broker.wrapper = ['env', `http_proxy=${proxy.url}`, `ALL_PROXY=${proxy.url}`];
    await fixture.start({ 'push-deny': '0.0.0.0/0,::/0', 'push-allow': '127.0.0.2' });
    const byName = denied.url.replace('127.0.0.1', 'localhost');
    const { topic, subscription } = await fixture.queue(pushTo(byName));
    await topic.subscribe(pushTo(allowed.url));
    await topic.publish(['a']);

    await allowed.receive(1);
    await counted([fixture], subscription, { response_code: 'address_refused' });
    assert.match(warnings([fixture], subscription)[0], /--push-deny/);
    assert.equal(denied.connections + proxy.connections, 0);
  });

  it("verifies a host name against the system's authorities", async (t) => {
    const endpoint = new Endpoint(ack, authority.issue('DNS:localhost'));
    await endpoint.listen(t, '127.0.0.1');
    const fixture = Fixture.forTest(t);
    fixture.broker.wrapper = ['env', `SSL_CERT_FILE=${authority.file}`];
    await fixture.start();
    const { topic } = await fixture.queue(pushTo(endpoint.url.replace('127.0.0.1', 'localhost')));
    await topic.publish(['a']);

    assert.equal((await endpoint.receive(1))[0].text, 'a');
  });

  it('serves a healthy endpoint while others hang on to all that they can get', async (t) => {
    const files = 600;
    const fixture = Fixture.forTest(t);
    fixture.broker.wrapper = ['prlimit', `--nofile=${files}`];
    await fixture.start();
    const hogs = [];
    for (let i = 0; i < 8; i++) {
      // It acks until its window is large.
      const hog = new Endpoint(() => (hog.pushes.length <= 100 ? 204 : undefined));
      hogs.push(await hog.listen(t, '127.0.0.1'));
      const { topic } = await fixture.queue({ ...pushTo(hog.url), ackDeadlineSeconds: 600 });
      await topic.publish(numbered(300));
      await hog.receive(104);
    }

    const healthy = await new Endpoint(ack).listen(t, '127.0.0.1');
    const { topic, subscription } = await fixture.queue(pushTo(healthy.url));
    await topic.publish(numbered(100));
    await healthy.receive(100);
    await subscription.backlogReaches(0);
    const open = hogs.flatMap((hog) => hog.open).length;
    assert.ok(open > 100 && open <= files / 3, `${open} requests are open`);
  });

  for (const [flag, value, words] of [
    ['push-deny', '10.0.0.0/33', /--push-deny: "10.0.0.0\/33" is not a range/],
    ['push-ca-file', '/dev/null', /cannot read certificates/],
  ]) {
    it(`does not start with --${flag} ${value}`, (t) =>
      assert.rejects(Fixture.forTest(t).start({ [flag]: value }), words));
  }
}

describe('push', { concurrency: true }, () => {
  const flags = { 'push-max-window': String(MAX_WINDOW), 'push-ca-file': authority.file };
  describeOnOneAndThree('delivery', declareTests, flags);
  describe('when its broker goes', () => [1, 3].forEach(declareFailoverTests));
  describe("the broker's settings and limits", declareProcessTests);
});
