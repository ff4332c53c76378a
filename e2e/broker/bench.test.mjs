import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { it } from 'node:test';
import { promisify } from 'node:util';

import { programPath } from '../support/broker.mjs';

it('the benchmark runs every workload, and leaves no files', async (t) => {
  const dir = mkdtempSync('/var/tmp/tidings-test-');
  t.after(() => rmSync(dir, { recursive: true }));
  const flags = ['--broker', programPath('tidings-broker'), '--dir', dir, '--seconds', '0.1'];

  const { stdout } = await promisify(execFile)(programPath('tidings-bench'), flags);

  assert.equal(stdout.match(/^\| +\d+ \|/gm).length, 8, stdout);
  assert.deepEqual(readdirSync(dir), []);
});
