// Lists and watches of the real API server, with faults put in by the proxy.

import assert from 'node:assert/strict';
import { after, afterEach, before, describe, it } from 'node:test';

import { apply, kubectl } from '../support/kubernetes.mjs';
import { deleteCrds, eventually, installCrds, Stack } from './fixture.mjs';

const isWatch = ({ url }) => url.includes('watch=1');
const isList = (call) => call.url.includes('/v1/topics?') && !isWatch(call);

describe('the watches', () => {
  let stack;
  before(async () => (stack = await Stack.start()));
  afterEach(() => (stack.proxy.intercept = () => false));
  after(() => stack.stop());

  async function endWatches(end) {
    await eventually(() => stack.proxy.watches.length, 3);
    const { watches } = stack.proxy;
    stack.proxy.calls = [];
    for (const { response } of watches) end(response);
  }

  for (const [how, end] of [
    ['ends', (response) => response.end()],
    [
      'is cut in the middle of a line',
      (response) => response.write('{"ty', () => response.destroy()),
    ],
    ['brings nonsense and stays open', (response) => response.write('<html>\n')],
  ]) {
    it(`resume without a list when one ${how}`, async () => {
      const shop = await stack.shop();
      await endWatches(end);
      await shop.apply('Topic', 'later');

      await shop.reaches('topic/later', 'UpToDate');
      assert.deepEqual(stack.proxy.calls.filter(isList), []);
    });
  }

  it('list again after a 410, and delete nothing for a manifest that has vanished', async () => {
    const shop = await stack.shop();
    const expired = `${JSON.stringify({ type: 'ERROR', object: { code: 410 } })}\n`;
    const held = [];
    stack.proxy.intercept = (call) => isWatch(call) && held.push(call.response);
    await endWatches((response) => response.end());
    await eventually(() => held.length, 3);
    await shop.kubectl(
      'patch',
      'topic/orders',
      '--type=merge',
      '-p={"metadata":{"finalizers":null}}',
    );
    await shop.delete('topic/orders');

    stack.proxy.intercept = () => false;
    for (const response of held) response.end(expired);
    // Each kind is watched again only once its new list is in the cache.
    await eventually(() => stack.proxy.watches.length, 3);
    await shop.apply('Subscription', 'audit', { topicRef: { name: 'orders' } });
    await shop.reaches('subscription/audit', 'TopicNotFound');
    assert.doesNotMatch(stack.proxy.calls.find(isList).url, /resourceVersion/);
    assert.ok(await shop.resource('topic', 'orders'));
  });

  it('wait as long as Retry-After says', async () => {
    await stack.operator.stop();
    stack.proxy.calls = [];
    const lists = () => stack.proxy.calls.filter(isList);
    stack.proxy.intercept = (call) =>
      isList(call) &&
      lists().length === 1 &&
      call.response.writeHead(429, { 'Retry-After': 2 }).end();
    await stack.operator.start();

    assert.ok(lists()[1].time - lists()[0].time >= 2000);
  });

  it('read every page of a list', async () => {
    const shop = await stack.namespace();
    await stack.operator.stop();
    await apply(...Array.from({ length: 7 }, (_, i) => shop.manifest('Topic', `topic-${i}`)));
    const { items } = JSON.parse(await kubectl(['get', 'pstopic', '-A', '-o=json']));
    stack.proxy.calls = [];
    stack.proxy.intercept = (call) => void (call.url = call.url.replace('limit=500', 'limit=2'));
    await stack.operator.start();

    const request = { project: `projects/${shop.name}` };
    await eventually(async () => (await stack.api.call('ListTopics', request)).topics.length, 7);
    assert.equal(stack.proxy.calls.filter(isList).length, Math.ceil(items.length / 2));
  });

  it('keep the operator unready until the CRDs are there', async () => {
    await deleteCrds();
    await stack.operator.stop();
    await stack.operator.launch();
    await stack.operator.logged(/waiting for a CRD/);
    assert.equal((await stack.operator.get('/readyz')).status, 503);
    assert.equal((await stack.operator.get('/healthz')).status, 200);

    await installCrds();
    await stack.shop();
    assert.equal((await stack.operator.get('/readyz')).status, 200);
  });
});
