import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { networkInterfaces } from 'node:os';
import { before, describe, it } from 'node:test';

import { Fixture } from '../broker/fixture.mjs';

const PEERS = '127.0.0.1:7001,127.0.0.1:7002,127.0.0.1:7003';

/** Asserts that a broker exits with a failure, and says these things. */
async function refusesToStart(t, flags, ...words) {
  const { broker } = Fixture.forTest(t);
  broker.launch(flags);
  const { code } = await broker.exited();
  const log = broker.logLines.join('\n');
  assert.ok(code > 0, `the exit status is ${code}: ${log}`);
  for (const word of words) assert.ok(log.includes(word), `"${word}" is not in: ${log}`);
}

describe('a broker does not start, and says why, with', () => {
  before(() => {
    const foreign = Object.keys(networkInterfaces()).filter((name) => !/^(lo|broker)/.test(name));
    assert.deepEqual(foreign, [], 'run this under isolated.sh');
  });

  const refuses = (title, flags, ...words) => it(title, (t) => refusesToStart(t, flags, ...words));

  refuses(
    'a node id that has no number',
    { 'node-id': 'broker', peers: PEERS },
    '--node-id',
    'broker',
  );
  refuses('a node id that has no address', { 'node-id': '3', peers: PEERS }, '--peer-address');
  refuses('a peer without a port', { peers: '127.0.0.1:7001,127.0.0.2' }, '--peers', '127.0.0.2');
  refuses('a peer listed twice', { peers: '127.0.0.1:7001,127.0.0.1:7001' }, '--peers', ':7001');
  refuses('a zone file that is missing', { 'zone-file': '/no/such' }, '--zone-file', '/no/such');
  refuses('a zone and a zone file', { zone: 'a', 'zone-file': '/dev/null' }, '--zone-file');
  refuses(
    'a peer port beyond loopback',
    { peers: PEERS, 'peer-listen': '0.0.0.0:7001' },
    '--insecure',
  );
  refuses('a negative quorum wait', { 'quorum-wait': '-1' }, '--quorum-wait');
  refuses('a sole survivor without its cluster', { 'sole-survivor': '0' }, '--sole-survivor');

  it('a peer port that is in use', async (t) => {
    const server = createServer().listen(0, '127.0.0.1');
    t.after(() => server.close());
    await once(server, 'listening');
    const address = `127.0.0.1:${server.address().port}`;

    await refusesToStart(t, { 'node-id': '0', peers: address }, address);
  });
});
