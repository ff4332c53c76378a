import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { it } from 'node:test';

import { numbered, texts } from '../broker/fixture.mjs';
import { describeOnOneAndThree } from '../features/fixture.mjs';
import { waitFor } from '../support/wait.mjs';
import { Tidings, folderWith } from './tidings.mjs';

const asLines = (lines) => `${lines.join('\n')}\n`;

describeOnOneAndThree('publish, pull, peek, tail and seek', (brokers) => {
  const tidings = new Tidings(brokers);
  const peek = async ({ name }) => (await tidings.run(['peek', name, '--all'])).lines;

  it('publishes arguments with attributes, and prints their ids', async () => {
    const { topic, subscription } = await brokers.queue();
    const flags = ['-a', 'q=a=b', '--ordering-key', 'k'];
    const { lines: ids } = await tidings.run([
      'publish',
      topic.name,
      ...flags,
      '[1,2]',
      '--',
      '-x',
    ]);

    const { lines } = await tidings.run(['pull', subscription.name, '-o', 'json']);
    assert.deepEqual(
      lines.map((line) => ({ ...JSON.parse(line), publishTime: undefined })),
      ['[1,2]', '-x'].map((data, i) => ({
        messageId: ids[i],
        publishTime: undefined,
        orderingKey: 'k',
        attributes: { q: 'a=b' },
        data: btoa(data),
      })),
    );
    await subscription.backlogReaches(0);
  });

  it('carries a large binary file there and back exactly', async (t) => {
    const { topic, subscription } = await brokers.queue();
    const photo = randomBytes(5_000_000);
    await tidings.run(['publish', topic.name, '-f', `${folderWith(t, { photo })}/photo`]);
    assert.ok((await tidings.run(['pull', subscription.name, '-o', 'raw'])).bytes.equals(photo));
  });

  it('keeps the order of many lines under an ordering key', async () => {
    const { topic, subscription } = await brokers.queue({ enableMessageOrdering: true });
    const lines = numbered(5500);
    const input = `\uFEFF${lines.join('\r\n')}\r\n\r\n`;
    const { stderr } = await tidings.run(['publish', topic.name, '-k', 'k'], { input });

    assert.match(stderr, /published 5,500 messages .*skipped 1 empty line/);
    assert.deepEqual(await peek(subscription), lines);
    assert.deepEqual((await tidings.run(['pull', subscription.name, '--all'])).lines, lines);
  });

  it('passes each line on while the input stays open', async () => {
    const { topic, subscription } = await brokers.queue();
    const pull = tidings.start(['pull', subscription.name, '--follow', '--limit', '2']);
    const publish = tidings.start(['publish', topic.name]);
    for (const word of ['first', 'second']) {
      publish.child.stdin.write(`${word}\n`);
      await pull.says(new RegExp(word));
    }
    await pull.exits();

    publish.child.kill('SIGINT');
    assert.match((await publish.exits(130)).stderr, /published 2 messages .* up to line 2/);
  });

  it('says how far it came when a line is too long', async () => {
    const { topic, subscription } = await brokers.queue();
    const script = `(echo a; echo b; cat /dev/zero) | tidings publish ${topic.name}`;
    const { stderr } = await tidings.shell(script).exits(2);
    assert.match(stderr, /up to line 2\n.*line 3 is longer than 10.0MB/);
    assert.deepEqual(texts(await subscription.drain()), ['a', 'b']);
  });

  it('takes ten messages unless told otherwise', async () => {
    const { topic, subscription } = await brokers.queue();
    await topic.publish(numbered(12));
    assert.equal((await tidings.run(['pull', subscription.name])).lines.length, 10);
    await subscription.backlogReaches(2);
  });

  it('acks nothing that it could not write', async () => {
    const { topic, subscription } = await brokers.queue();
    await topic.publish(['a', 'b']);
    for (const redirection of ['>/dev/full', '>&-']) {
      const run = await tidings.shell(`tidings pull ${subscription.name} ${redirection}`).exits(1);
      assert.match(run.stderr, /cannot write the output/);
    }
    assert.deepEqual(texts(await subscription.drain()), ['a', 'b']);
  });

  it('acks just the whole messages that a stalled reader has taken', async (t) => {
    const { topic, subscription } = await brokers.queue();
    const sent = numbered(500, 'x'.repeat(1000));
    await topic.publish(sent);
    const folder = folderWith(t);
    const script = `
      mkfifo ${folder}/pipe
      tidings pull ${subscription.name} --all >${folder}/pipe &
      exec 3<${folder}/pipe
      read -r -u 3 first
      read -r -u 3 -n 10
      echo "$first"
      kill -TERM $!
      wait $!`;
    const { lines } = await tidings.shell(script).exits(143);

    assert.equal(lines.length, 1);
    assert.deepEqual([...lines, ...texts(await subscription.drain())].sort(), sent);
  });

  it('hands back what a reader leaves in the pipe', async () => {
    const { topic, subscription } = await brokers.queue();
    const sent = numbered(50);
    await topic.publish(sent);
    const script = `tidings pull ${subscription.name} --all | { read -r first; echo "$first"; }`;
    const { lines } = await tidings.shell(script).exits(141);

    assert.equal(lines.length, 1);
    assert.deepEqual([...lines, ...texts(await subscription.drain())].sort(), sent);
  });

  it('reads -k=x as kubectl would, and takes no lone dash for a message', async () => {
    const { topic, subscription } = await brokers.queue();
    const { stderr } = await tidings.run(['publish', topic.name, '-'], { input: 'a\n', code: 2 });
    assert.match(stderr, /not standard input/);
    await tidings.run(['publish', topic.name, '-k=x', '-a=b=c', '-a', '-k=v', '--', '-']);

    const { stdout } = await tidings.run(['pull', subscription.name, '-o=json']);
    const { orderingKey, attributes, data } = JSON.parse(stdout);
    assert.deepEqual([orderingKey, attributes, atob(data)], ['x', { b: 'c', '-k': 'v' }, '-']);
  });

  it('peeks at leased messages too, and costs no attempt', async () => {
    const deadLetterPolicy = { deadLetterTopic: (await brokers.topic()).name };
    const { topic, subscription } = await brokers.queue({ deadLetterPolicy });
    await topic.publish(['a', 'b']);
    await subscription.pull(1);

    assert.deepEqual(await peek(subscription), ['a', 'b']);
    const [{ deliveryAttempt }] = await subscription.pull(1);
    assert.equal(deliveryAttempt, 1);
  });

  it('escapes messages on a terminal, in every format, and not in a pipe', async () => {
    const { topic, subscription } = await brokers.queue();
    const evil = '\x1b]0;owned\x07\u009b2J\r';
    await topic.publish([{ data: Buffer.from(evil), attributes: { [evil]: evil } }]);

    for (const format of ['text', 'data', 'raw', 'json']) {
      const { stdout } = await tidings.onTerminal(`tidings peek ${subscription.name} -o ${format}`);
      assert.match(stdout, /owned/);
      assert.doesNotMatch(stdout.replaceAll('\r\n', ''), /\p{Cc}/u);
    }
    assert.deepEqual(await peek(subscription), [evil]);
  });

  async function subscriptionsOf(topic) {
    return (await brokers.call('ListSubscriptions', { project: topic.project })).subscriptions;
  }

  for (const [signal, code] of Object.entries({ SIGINT: 130, SIGTERM: 143, SIGHUP: 129 })) {
    it(`tails through a subscription of its own, which ${signal} removes`, async () => {
      const { topic, subscription } = await brokers.queue();
      const tail = tidings.start(['tail', topic.name]);
      await tail.says(/watching/);
      const own = (await subscriptionsOf(topic)).find(({ name }) => name !== subscription.name);
      assert.deepEqual(own.labels, { 'tidings-temporary': 'tail' });
      assert.equal(own.messageRetentionDuration.seconds, 600);
      assert.equal(own.expirationPolicy.ttl.seconds, 86_400);
      await topic.publish(['seen']);
      await tail.says(/seen/);

      tail.child.kill(signal);
      await tail.exits(code);
      assert.equal((await subscriptionsOf(topic)).length, 1);
      assert.deepEqual(texts(await subscription.drain()), ['seen']);
    });
  }

  it('ends a filtered tail when its reader leaves, though nothing more is published', async () => {
    const topic = await brokers.topic();
    const tail = tidings.shell(`tidings tail ${topic.name} --filter attributes:a | head -n 1`);
    await tail.says(/watching/);
    await topic.publish(['no', { data: Buffer.from('yes'), attributes: { a: '' } }]);

    assert.equal((await tail.exits(141)).stdout, 'yes\n');
    assert.deepEqual(await subscriptionsOf(topic), []);
  });

  it('seeks to a snapshot, back in time, and past the backlog', async () => {
    const { topic, subscription } = await brokers.queue({ retainAckedMessages: true });
    await topic.publish(['old']);
    await subscription.drain();
    const snapshot = await subscription.snapshot();
    await topic.publish(['new']);
    const after = async (...flags) => {
      await tidings.run(['seek', subscription.name, ...flags]);
      return (await peek(subscription)).sort();
    };

    assert.deepEqual(await after('--purge'), []);
    assert.deepEqual(await after('--snapshot', snapshot.name.split('/').at(-1)), ['new']);
    assert.deepEqual(await after('--ago', '1h'), ['new', 'old']);
    assert.deepEqual(await after('--time', new Date().toISOString()), []);
  });
});

describeOnOneAndThree(
  'a leader crash',
  (brokers) => {
    it('loses no line of a publish that runs through it, and keeps their order', async () => {
      const crash = await brokers.planLeaderCrash();
      const tidings = new Tidings(brokers);
      const { topic, subscription } = await brokers.queue({ enableMessageOrdering: true });
      const lines = numbered(6000);
      const pull = tidings.start(['pull', subscription.name, '--follow']);
      const publish = tidings.start(['publish', topic.name, '-k', 'k']);
      publish.child.stdin.write(asLines(lines.slice(0, 3000)));
      await pull.says(/m00000/);

      const crashed = crash();
      publish.child.stdin.end(asLines(lines.slice(3000)));
      await crashed;
      await publish.exits();
      await waitFor('the last line', () => pull.stdout.includes(lines.at(-1)));
      pull.child.kill('SIGINT');
      assert.deepEqual([...new Set((await pull.exits(130)).lines)], lines);
    });
  },
  { shards: '1' },
);
