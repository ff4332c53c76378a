// The CLI as a shell sees it, and `./dev run`.

import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { Fixture } from '../broker/fixture.mjs';
import { Run, Tidings, folderWith, short } from './tidings.mjs';

describe('in a shell', { concurrency: true }, () => {
  const fixture = Fixture.forSuite();
  const tidings = new Tidings(fixture);

  it('says where no broker answers, when it is gone and when it is frozen', async (t) => {
    const { broker } = await Fixture.forTest(t).start();
    const status = (...flags) =>
      tidings.run(['status', '--endpoint', broker.address, ...flags], { code: 3 });
    broker.signal('SIGSTOP');
    assert.match((await status('--timeout', '300ms')).stderr, /no broker answers .*timed out/);
    await broker.stop('SIGKILL');
    const { stderr } = await status('--timeout', '1h');
    assert.ok(stderr.includes(`no broker answers at ${broker.address}`), stderr);
  });

  it('takes the endpoint as a URL, and the project from the environment', async () => {
    const topic = await fixture.topic();
    const [project] = short(topic.name).split('/');
    const endpoint = `http://${fixture.broker.address}/`;
    const script = `PUBSUB_PROJECT_ID=${project} tidings --endpoint ${endpoint} get -o name`;
    assert.deepEqual((await tidings.shell(script).exits()).lines, [topic.name]);

    const { stderr } = await tidings.shell('PUBSUB_EMULATOR_HOST=8085 tidings get').exits(2);
    assert.match(stderr, /PUBSUB_EMULATOR_HOST is "8085"; it must be HOST:PORT/);
  });

  it('completes commands, options and names in bash', async () => {
    const topic = await fixture.topic();
    const [project] = short(topic.name).split('/');
    const complete = async (line) => {
      const script = `
        source <(tidings completion bash)
        COMP_LINE='${line}' COMP_POINT=${line.length} _tidings
        echo "\${COMPREPLY[@]}"`;
      return (await tidings.shell(script).exits()).stdout.trim();
    };
    assert.equal(await complete('tidings pu'), 'publish pull');
    assert.equal(await complete('tidings pull --f'), '--follow');
    assert.equal(await complete(`tidings tail ${project}/o`), `${project}/orders`);
    const flags = `--endpoint ${fixture.broker.address} -n ${project}`;
    assert.equal(await complete(`tidings ${flags} get topics `), 'orders');
  });

  /** What `./dev run` does once it has built, in a process group of its own as under a shell. */
  function devRun(t, listen) {
    const flags = ['--listen', listen, '--metrics-listen', '127.0.0.1:0'];
    const run = new Run('scripts/run-with-examples.sh', [...flags, '--data-dir', folderWith(t)], {
      detached: true,
    });
    t.after(() => run.child.kill('SIGKILL'));
    return run;
  }

  it('./dev run applies the examples, its advice works, and Ctrl-C stops it', async (t) => {
    const run = devRun(t, '127.0.0.1:0');
    await run.says(/tidings --help/);
    const advice = run.lines.filter((line) => line.startsWith('  ') && !line.includes('top'));
    const { stdout } = await tidings.shell(`set -e\n${advice.join('\n')}`).exits();
    assert.match(stdout, /num_unacked_messages_by_region{.*"billing".*} 1\n[^]*one teapot\n/);

    process.kill(-run.child.pid, 'SIGINT');
    assert.match((await run.exits()).stderr, /"message":"stopped"/);
  });

  it('./dev run leaves alone a broker that has its port', async (t) => {
    await devRun(t, fixture.broker.address).exits(1);
    assert.equal((await tidings.run(['get', '-n', 'shop'])).stdout, '');
  });
});
