import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { it } from 'node:test';
import { promisify } from 'node:util';

import { programPath } from '../support/broker.mjs';

it('the benchmark verifies and times every feature, and leaves no files', async (t) => {
  const dir = mkdtempSync('/var/tmp/tidings-test-');
  t.after(() => rmSync(dir, { recursive: true }));
  const flags = ['--broker', programPath('tidings-broker'), '--dir', dir, '--features'];
  flags.push('--cli', programPath('tidings'), '--seconds', '0.05');
  flags.push('--message-bytes', '100', '--batch', '10', '--in-flight', '40');

  const { stdout } = await promisify(execFile)(programPath('tidings-bench'), flags);

  assert.equal(stdout.match(/^\| [A-Z][^|]+\| +\d+ \| +[\d.]+% \|/gm).length, 14, stdout);
  assert.deepEqual(readdirSync(dir), []);
});
