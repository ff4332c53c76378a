import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';

import { eventually, Stack } from './fixture.mjs';
import { Operator } from './operator.mjs';

describe('operators that share a Lease', () => {
  let stack;
  before(async () => {
    stack = await Stack.start();
    await stack.operator.stop();
  });
  after(async () => {
    await stack.operator.start();
    await stack.stop();
  });

  /** The leader goes through the proxy, and the standby does not. */
  async function startPair(t) {
    const shop = await stack.namespace();
    const lease = `--lease=${shop.name}/operator`;
    const leader = new Operator(stack.broker.address, [lease, stack.proxy.flag]);
    const standby = new Operator(stack.broker.address, [lease]);
    t.after(async () => assert.deepEqual([await leader.stop(), await standby.stop()], [0, 0]));
    await leader.start();
    await standby.launch();
    await eventually(async () => (await standby.get('/readyz')).status, 200);
    return { shop, leader, standby };
  }

  it('act and export one at a time, and a clean stop hands over', async (t) => {
    const { shop, leader, standby } = await startPair(t);
    await shop.applyOrdersAndBilling();
    await shop.reaches('subscription/billing', 'UpToDate');
    assert.doesNotMatch(standby.logLines.join('\n'), /reconciling/);
    assert.deepEqual(await standby.samples(), []);
    await eventually(async () => (await leader.samples()).length > 1, true);

    const { holderIdentity } = (await shop.get('lease/operator')).spec;
    await leader.stop();
    assert.notEqual((await shop.get('lease/operator')).spec.holderIdentity, holderIdentity);
    await shop.apply('Topic', 'later');
    await shop.reaches('topic/later', 'UpToDate');
    await eventually(async () => (await standby.samples()).length > 1, true);
  });

  it('stop acting, when they cannot renew, before another starts', async (t) => {
    const { shop, leader, standby } = await startPair(t);
    stack.proxy.intercept = ({ url, response }) =>
      url.includes('/leases') && response.writeHead(500).end();
    const time = async (operator, pattern) => JSON.parse(await operator.logged(pattern)).time;
    assert.ok((await time(leader, /lost the Lease/)) < (await time(standby, /holding the Lease/)));

    stack.proxy.intercept = () => false;
    await eventually(() => leader.samples(), []);
    await standby.stop();
    await shop.apply('Topic', 'later');
    await shop.reaches('topic/later', 'UpToDate');
  });
});
