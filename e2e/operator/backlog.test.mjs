// The gauges, and KEDA's protocol, called as KEDA calls it.

import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';

import { Stream } from '../broker/api.mjs';
import { eventually, Stack } from './fixture.mjs';
import { connectAsKeda } from './keda.mjs';

describe('the backlog', () => {
  let stack;
  let keda;
  const connect = () => {
    keda?.close();
    keda = connectAsKeda(stack.operator.scalerAddress);
  };
  before(async () => {
    stack = await Stack.start();
    connect();
  });
  after(() => (keda.close(), stack.stop()));

  const call = (method, request) =>
    new Promise((resolve, reject) =>
      keda[method](request, (error, response) => (error ? reject(error) : resolve(response))),
    );
  const scaledObject = (shop, metadata) => ({
    name: 'worker',
    namespace: shop.name,
    scalerMetadata: { scalerAddress: 'operator:9091', subscriptionName: 'billing', ...metadata },
  });
  const metric = async (scaledObjectRef) =>
    (await call('GetMetrics', { scaledObjectRef })).metricValues[0];
  const pushed = (stream) => stream.responses.map(({ result }) => result);
  const series = async (shop) =>
    (await stack.operator.samples()).filter(({ labels }) => labels.project_id === shop.name);
  const gauge = async (shop, name) =>
    (await series(shop)).find((each) => each.name === `pubsub_subscription_${name}_by_region`)
      ?.value;

  it('has exact figures for each subscription, until that is deleted', async () => {
    const shop = await stack.shop();
    await eventually(async () => (await series(shop)).map(({ value }) => value), Array(12).fill(0));
    assert.deepEqual((await series(shop))[0].labels, {
      project_id: shop.name,
      topic_id: 'orders',
      subscription_id: 'billing',
      region: 'local',
    });

    const start = Date.now();
    await shop.publish(7);
    await eventually(() => gauge(shop, 'num_unacked_messages'), 7);
    assert.equal(await gauge(shop, 'unacked_bytes'), 7 * ('order'.length + 2));
    await eventually(async () => (await gauge(shop, 'oldest_unacked_message_age')) > 1, true);
    assert.ok(
      (await gauge(shop, 'oldest_unacked_message_age')) < (Date.now() - start) / 1000 + 0.1,
    );

    await shop.drain();
    const counted = async () =>
      (await series(shop)).filter(({ value }) => value > 0).map(({ name, value }) => [name, value]);
    await eventually(counted, [
      ['tidings_subscription_received_messages_total', 7],
      ['pubsub_subscription_ack_message_count', 7],
    ]);

    await shop.delete('subscription/billing');
    await eventually(() => series(shop), []);
  });

  it('is served to KEDA in both number forms', async () => {
    const shop = await stack.shop();
    const object = scaledObject(shop, { value: '2.5', activationValue: '3' });
    const metricName = 'tidings-billing-messages';
    assert.deepEqual((await call('GetMetricSpec', object)).metricSpecs, [
      { metricName, targetSize: 3, targetSizeFloat: 2.5 },
    ]);

    await shop.publish(3);
    await eventually(() => metric(object), { metricName, metricValue: 3, metricValueFloat: 3 });
    await eventually(() => call('IsActive', object), { result: false });
    await shop.publish(1);
    await eventually(() => call('IsActive', object), { result: true });
  });

  it("uses the field numbers of KEDA's protocol", async () => {
    const text = (field, value) => [(field << 3) | 2, value.length, ...Buffer.from(value)];
    const entry = (key, value) => text(3, [...text(1, key), ...text(2, value)]);
    const request = [
      ...text(2, 'shop'),
      ...entry('subscriptionName', 'abc'),
      ...entry('value', '2'),
    ];
    const same = (bytes) => bytes;
    const response = await new Promise((resolve, reject) =>
      keda.makeUnaryRequest(
        '/externalscaler.ExternalScaler/GetMetricSpec',
        same,
        same,
        Buffer.from(request),
        (error, bytes) => (error ? reject(error) : resolve(bytes)),
      ),
    );
    const two = [2 << 3, 2, (3 << 3) | 1, 0, 0, 0, 0, 0, 0, 0, 0x40];
    assert.deepEqual([...response], text(1, [...text(1, 'tidings-abc-messages'), ...two]));
  });

  it('is pushed when it changes, and again while it stays active', async () => {
    const shop = await stack.shop();
    const stream = new Stream(keda.StreamIsActive(scaledObject(shop)));
    const byAge = { mode: 'OldestUnackedMessageAge', activationValue: '1' };
    const ageStream = new Stream(keda.StreamIsActive(scaledObject(shop, byAge)));
    await eventually(() => [pushed(stream), pushed(ageStream)], [[false], [false]]);

    for (let i = 0; i < 20; i++) await shop.publish(1);
    await eventually(() => pushed(ageStream), [false, true]);
    await eventually(() => pushed(stream), [false, true, true]);
    await shop.drain();
    await eventually(() => pushed(stream).at(-1), false);
    for (const each of [stream, ageStream]) each.call.cancel();
  });

  it('is refused for a bad trigger or a missing subscription', async () => {
    const shop = await stack.shop();
    const bad = scaledObject(shop, { value: '0' });
    await assert.rejects(call('GetMetricSpec', bad), /INVALID_ARGUMENT: value is "0"/);
    assert.match(await new Stream(keda.StreamIsActive(bad)).ended(), /INVALID_ARGUMENT/);
    await assert.rejects(
      metric(scaledObject(shop, { subscriptionName: 'typo' })),
      /NOT_FOUND.*typo/,
    );
  });

  for (const [cause, stop, resume] of [
    ['dead', () => stack.broker.stop('SIGKILL'), () => stack.startBrokerAgain()],
    ['frozen', () => stack.broker.signal('SIGSTOP'), () => stack.broker.signal('SIGCONT')],
  ]) {
    it(`is absent, never zero, while the broker is ${cause}`, async () => {
      const shop = await stack.shop();
      const object = scaledObject(shop, { valueIfNull: '0' });
      await shop.publish(2);
      await eventually(() => gauge(shop, 'num_unacked_messages'), 2);
      const stream = new Stream(keda.StreamIsActive(object));

      await stop();
      try {
        const down = { name: 'tidings_operator_backlog_feed_up', labels: {}, value: 0 };
        await eventually(() => stack.operator.samples(), [down]);
        await assert.rejects(metric(object), /UNAVAILABLE/);
        await assert.rejects(call('IsActive', object), /UNAVAILABLE/);
        assert.equal((await call('GetMetricSpec', object)).metricSpecs.length, 1);
      } finally {
        await resume();
      }
      await eventually(() => gauge(shop, 'num_unacked_messages'), 2);
      assert.ok(!pushed(stream).includes(false));
      await shop.drain();
      await eventually(() => pushed(stream).at(-1), false);
      stream.call.cancel();
    });
  }

  it('ends its streams with OK when the operator stops', async () => {
    const stream = new Stream(keda.StreamIsActive(scaledObject(await stack.shop())));
    await eventually(() => pushed(stream), [false]);

    assert.equal(await stack.operator.stop(), 0);
    await stack.operator.start();
    connect();
    assert.match(await stream.ended(), /^OK/);
  });
});
