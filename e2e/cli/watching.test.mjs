import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { Fixture, numbered } from '../broker/fixture.mjs';
import { Brokers } from '../features/fixture.mjs';
import { waitFor } from '../support/wait.mjs';
import { Tidings, short } from './tidings.mjs';

const projectOf = ({ project }) => project.split('/')[1];

describe('status and top', { concurrency: true }, () => {
  const fixture = Fixture.forSuite();
  const tidings = new Tidings(fixture);

  /** The first run of `status` that exits with `code`. */
  const statusBecomes = (cli, code, flags = []) =>
    waitFor(`status to exit with ${code}`, () => cli.run(['status', ...flags], { code }));

  it('reports a missing dead-letter topic until it is back', async () => {
    const dead = await fixture.topic();
    const { topic, subscription } = await fixture.queue({
      deadLetterPolicy: { deadLetterTopic: dead.name },
    });
    await topic.publish(['a']);
    await subscription.backlogReaches(1);
    const flags = ['-n', projectOf(topic)];
    const { stdout } = await tidings.run(['status', ...flags]);
    assert.match(stdout, /^0 +ready .*\n\n1 subscription, 1 unacknowledged message, 3B\nNo prob/m);

    await dead.delete();
    const broken = await statusBecomes(tidings, 1, [...flags, '-o', 'json']);
    const [problem] = JSON.parse(broken.stdout).problems;
    assert.ok(problem.includes(`dead-letter topic ${short(dead.name)} does not exist`), problem);
    await fixture.topic({ name: dead.name });
    await statusBecomes(tidings, 0, flags);
  });

  it('reports a lost broker, and a lost majority', async (t) => {
    const brokers = new Brokers(3);
    t.after(() => brokers.cluster.remove());
    await brokers.start();
    const [first, second, third] = brokers.members;
    const cli = new Tidings(first);
    await statusBecomes(cli, 0);
    const reports = (pattern) =>
      waitFor(`${pattern}`, async () => pattern.test((await statusBecomes(cli, 1)).stdout));

    await third.stop('SIGKILL');
    await reports(/broker 2 does not answer.*\n.*a replica is missing or behind for the catalog/);
    await second.stop('SIGKILL');
    await reports(/no leader is known for the catalog/);
  });

  it('prints plain frames with rates into a pipe', async () => {
    const { topic, subscription } = await fixture.queue();
    const top = tidings.start(['top', '-n', projectOf(topic), '--interval', '250ms']);
    await top.says(/^s-\S+ +0 +0B +- +0 +0 +0 +0 +0 +0$/m);
    await topic.publish(numbered(100));
    await top.says(/^s-\S+ +100 +800B +\d+s +0 +0 +[1-9]\d* +0 /m);
    await subscription.ack(await subscription.pull(100));
    await top.says(/^s-\S+ +0 +0B +- +0 +0 +0 +[1-9]\d* /m);

    top.child.kill('SIGTERM');
    assert.ok(!(await top.exits(143)).stdout.includes('\x1b'));
  });

  it('redraws on a terminal, where a name cannot act', async () => {
    const topic = await fixture.topic({ name: 'projects/\x1b]0;owned\x07/topics/orders' });
    await topic.subscribe();
    const { stdout } = await tidings.onTerminal('tidings top --frames 2 --interval 250ms');
    assert.equal(stdout.split('\x1b[H').length, 3);
    assert.ok(stdout.includes('\\x1b]0;owned') && !stdout.includes('\x1b]'), stdout);
  });

  it('shows no figures during an outage, and goes on after it', async (t) => {
    const own = await Fixture.forTest(t).start();
    await own.queue();
    const top = new Tidings(own).start(['top']);
    await top.says(/1 subscription/);
    await own.restart('SIGKILL');
    await top.says(/The backlog is unknown[^]*1 subscription/);
    top.child.kill('SIGINT');
    await top.exits(130);
  });
});
