// The cluster has no nodes, so the StatefulSet's pods never run. A lone broker answers for them.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, before, describe, it } from 'node:test';

import { callAdmin } from '../support/admin.mjs';
import { programPath } from '../support/broker.mjs';
import { apply, kubectl, run } from '../support/kubernetes.mjs';
import { writeTemporary } from './api-proxy.mjs';
import { eventually, Stack } from './fixture.mjs';
import { Operator } from './operator.mjs';

describe("the brokers' StatefulSet", () => {
  let stack;
  let release;
  before(async () => {
    stack = await Stack.start();
    await stack.operator.stop();
    release = await stack.namespace();
    await release.applyWorkload('broker', { kind: 'StatefulSet', replicas: 1 });
    const flags = [stack.proxy.flag, `--statefulset=${release.name}/broker`, '--insecure'];
    stack.operator = await new Operator(stack.broker.address, flags).start();
  });
  after(() => stack.stop());

  const wish = (count) =>
    release.kubectl(
      'annotate',
      'statefulset/broker',
      '--overwrite',
      `pubsub.tidings.dev/replicas=${count}`,
    );
  const replicas = async () => (await release.get('statefulset/broker')).spec.replicas;

  /** Lets the operator take two whole turns, and expects it to write nothing to the StatefulSet. */
  async function assertLeftAlone() {
    const start = stack.proxy.calls.length;
    const methods = () =>
      stack.proxy.calls
        .slice(start)
        .flatMap(({ url, method }) => (url.includes('/statefulsets/') ? [method] : []));
    await eventually(() => methods().length >= 3, true);
    assert.deepEqual(new Set(methods()), new Set(['GET']));
  }

  it('is left alone while its annotation is not a count', async () => {
    await wish('many');
    await stack.operator.logged(/annotation .* is .*many.*from 1 to 256/);
    assert.equal(await replicas(), 1);
  });

  it('grows while no broker answers, but does not shrink', async () => {
    await stack.broker.stop();
    try {
      await wish(3);
      await eventually(replicas, 3);
      await wish(1);
      await assertLeftAlone();
    } finally {
      await stack.startBrokerAgain();
    }
  });

  it('shrinks by one broker at a time once they are known to be empty, and then rests', async () => {
    await release.describes('statefulset/broker', /from 3 to 2[^]*from 2 to 1/);
    assert.equal((await callAdmin(stack.api, 'GetCluster')).size, 1);
    await assertLeftAlone();
  });
});

describe('write-zone', () => {
  async function writeZone(node, former = '') {
    const file = writeTemporary(former);
    await run(programPath('tidings-operator'), ['write-zone', `--node=${node}`, `--file=${file}`]);
    return readFileSync(file, 'utf8');
  }
  const node = (name, labels) => ({ apiVersion: 'v1', kind: 'Node', metadata: { name, labels } });
  before(() => apply(node('zoned', { 'topology.kubernetes.io/zone': 'west-b' }), node('bare')));
  after(() => kubectl(['delete', 'node', 'zoned', 'bare']));

  it("writes the node's zone", async () => assert.equal(await writeZone('zoned'), 'west-b'));

  it('writes nothing for a node with none', async () => assert.equal(await writeZone('bare'), ''));

  it('fails for a missing node', () => assert.rejects(writeZone('gone'), /gone.* not found/));

  it('keeps a zone that it wrote before, without asking', async () => {
    assert.equal(await writeZone('gone', 'west-a'), 'west-a');
  });
});
