import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { describe, it } from 'node:test';

import { Api, METHODS } from './api.mjs';
import { Fixture, numbered, refused, texts, toMillis } from './fixture.mjs';

describe('Publish', { concurrency: true }, () => {
  const fixture = Fixture.forSuite();

  it('gives ids that are decimal, unique in the topic and in request order', async () => {
    const { topic, subscription } = await fixture.queue();
    const requests = [numbered(1000), ...numbered(20, 'r').map((prefix) => numbered(3, prefix))];

    const ids = (await Promise.all(requests.map((each) => topic.publish(each)))).flat();

    const received = await subscription.pull(1060);
    const byId = new Map(received.map(({ message }) => [message.messageId, String(message.data)]));
    assert.deepEqual(
      ids.map((id) => byId.get(id)),
      requests.flat(),
    );
    for (const id of ids) assert.match(id, /^\d+$/);
  });

  it('keeps data, attributes and the ordering key byte for byte', async () => {
    const { topic, subscription } = await fixture.queue();
    const sent = {
      data: Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)),
      attributes: {
        googclient_traceparent: '00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01',
        ['k'.repeat(256)]: 'v'.repeat(1024),
        ' Größe 📨': '\r\n\0"\\ ',
        ...Object.fromEntries(numbered(97).map((key) => [key, ''])),
      },
      orderingKey: 'customer/7',
    };

    await topic.publish([sent]);

    const [{ message }] = await subscription.pull(1);
    const { data, attributes, orderingKey } = message;
    assert.deepEqual({ data, attributes, orderingKey }, sent);
  });

  it('replaces the id and time of a republished message', async () => {
    const { topic, subscription } = await fixture.queue();
    const start = Date.now();

    const [id] = await topic.publish([
      { attributes: { a: 'b' }, messageId: 'old', publishTime: { seconds: 5, nanos: 7 } },
    ]);

    const [{ message }] = await subscription.pull(1);
    assert.equal(message.messageId, id);
    const time = toMillis(message.publishTime);
    assert.ok(time >= start - 1 && time <= Date.now() + 1, `${time} is not just after ${start}`);
  });

  it('takes a request of 10,000,000 bytes, and no larger one', async () => {
    const { topic, subscription } = await fixture.queue();
    const size = (data) =>
      METHODS.Publish.requestSerialize({ topic: topic.name, messages: [{ data }] }).length;
    const data = randomBytes(19_000_000 - size(Buffer.alloc(9_000_000)));

    for (const bytes of [data.length + 1, 19_000_000]) {
      await refused(topic.publish([{ data: Buffer.alloc(bytes) }]), 'INVALID_ARGUMENT', '10000000');
    }
    await refused(topic.publish([{ data: Buffer.alloc(20 << 20) }]), 'RESOURCE_EXHAUSTED', 'max');
    await topic.publish([{ data }]);

    const received = await subscription.drain();
    assert.equal(received.length, 1);
    assert.ok(received[0].message.data.equals(data));
  });

  it('stores nothing of a request with one bad message', async () => {
    const { topic, subscription } = await fixture.queue();
    const tooMany = Object.fromEntries(numbered(101).map((key) => [key, '']));

    for (const [bad, words, code = 'INVALID_ARGUMENT'] of [
      [{}, 'messages[1] is empty'],
      [{ attributes: tooMany }, 'messages[1].attributes is 101'],
      [{ attributes: { google: 'x' } }, '"google"'],
      [{ attributes: { k: 'v'.repeat(1025) } }, 'messages[1].attributes["k"]'],
      [{ attributes: { k: '' }, orderingKey: 'other' }, 'ordering_key', 'FAILED_PRECONDITION'],
    ]) {
      await refused(topic.publish(['good', bad]), code, words);
    }
    await refused(topic.publish([]), 'INVALID_ARGUMENT', 'messages is 0');
    await refused(topic.publish(numbered(1001)), 'INVALID_ARGUMENT', 'messages is 1001');

    assert.deepEqual(await subscription.pullNow(), []);
  });

  for (const [name, algorithm] of Object.entries({ deflate: 1, gzip: 2 })) {
    it(`takes ${name}, and measures a request once it is unpacked`, async (t) => {
      const { topic, subscription } = await fixture.queue();
      // grpc-js misreads the spaces in grpc-accept-encoding, and compresses only its first call.
      const publish = (data) => {
        const api = new Api(fixture.broker.address, {
          'grpc.default_compression_algorithm': algorithm,
        });
        t.after(() => api.close());
        return api.call('Publish', { topic: topic.name, messages: [{ data }] });
      };

      await publish(Buffer.alloc(5000, 'z'));
      await refused(publish(Buffer.alloc(11_000_000)), 'INVALID_ARGUMENT', '10000000');
      await refused(publish(Buffer.alloc(22_000_000)), 'INVALID_ARGUMENT', 'once decompressed');

      assert.deepEqual(texts(await subscription.drain()), ['z'.repeat(5000)]);
    });
  }

  it('reaches every subscription, whatever the others do', async () => {
    const topic = await fixture.topic();
    const [deleted, ...others] = await Promise.all(numbered(5).map(() => topic.subscribe()));

    await topic.publishEach(numbered(50));
    await deleted.delete();

    for (const subscription of others) {
      assert.deepEqual(texts(await subscription.drain()), numbered(50));
    }
  });

  it('reaches a subscription from the moment that it is created', async () => {
    const topic = await fixture.topic();
    for (let round = 0; round < 10; round++) {
      await topic.publishEach(numbered(8, 'before'));
      const subscription = await topic.subscribe();
      await topic.publishEach(numbered(8, 'after'));

      assert.deepEqual(texts(await subscription.drain()), numbered(8, 'after'));
    }
  });
});
