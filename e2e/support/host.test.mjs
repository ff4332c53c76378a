import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { it } from 'node:test';
import { promisify } from 'node:util';

import { Host } from './host.mjs';

const PORT = 7000;

/** A host that accepts connections. */
async function listeningHost(t) {
  const host = await Host.create();
  const script = `net.createServer().listen(${PORT}, () => console.log())`;
  const [program, ...args] = [...host.wrapper, process.execPath, '-e', script];
  const server = spawn(program, args);
  t.after(() => {
    server.kill();
    return host.remove();
  });
  await once(server.stdout, 'data');
  return host;
}

/** Gives "connected", "silence" or the error's code. */
async function dial(from, to, patienceMs) {
  const script = `
    const say = (outcome) => process.stdout.write(outcome, () => process.exit());
    net.connect(${PORT}, '${to.ip}', () => say('connected')).on('error', ({ code }) => say(code));
    setTimeout(say, ${patienceMs}, 'silence');`;
  const [program, ...args] = [...from.wrapper, process.execPath, '-e', script];
  return (await promisify(execFile)(program, args)).stdout;
}

it('a partition between hosts is silent, can be one-way, and heals', async (t) => {
  const [near, far] = [await listeningHost(t), await listeningHost(t)];
  const connects = async (from, to) => assert.equal(await dial(from, to, 30_000), 'connected');
  const hangs = async (from, to) => assert.equal(await dial(from, to, 300), 'silence');

  await near.dropPacketsTo([far], PORT);
  await Promise.all([hangs(near, far), connects(far, near)]);

  await near.dropPacketsTo([far]);
  await hangs(far, near);

  await near.stopDropping();
  await Promise.all([connects(near, far), connects(far, near)]);
});
