// The CLI as a child process.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { programPath } from '../support/broker.mjs';
import { waitFor } from '../support/wait.mjs';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** A running program, and what it has written so far. */
export class Run {
  /** @type {Buffer[]} */
  #output = [];
  stderr = '';
  /** @type {number | null | undefined} */
  code;

  /**
   * @param {string} program
   * @param {string[]} args
   * @param {import('node:child_process').SpawnOptionsWithoutStdio} options
   */
  constructor(program, args, options) {
    this.child = spawn(program, args, { cwd: ROOT, timeout: 120_000, ...options });
    this.child.stdin.on('error', () => {}); // It may end before it has read everything.
    this.child.stdout.on('data', (bytes) => this.#output.push(bytes));
    this.child.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    this.closed = new Promise((resolve, reject) => {
      this.child.on('error', reject).on('close', (code) => resolve((this.code = code)));
    });
  }

  get bytes() {
    return Buffer.concat(this.#output);
  }

  get stdout() {
    return String(this.bytes);
  }

  get lines() {
    return this.stdout.split('\n').slice(0, -1);
  }

  /** @param {RegExp} pattern on either stream */
  says(pattern) {
    const check = () => (assert.match(this.stdout + this.stderr, pattern), true);
    return waitFor(`the output ${pattern}`, check, { intervalMs: 10, timeoutMs: 30_000 });
  }

  /** Waits for the end, and checks the exit code. */
  async exits(code = 0) {
    assert.equal(await this.closed, code, `${this.child.spawnargs.join(' ')}\n${this.stderr}`);
    return this;
  }
}

export class Tidings {
  /** @param {{broker: {address: string}}} brokers asked again for each run */
  constructor(brokers) {
    this.brokers = brokers;
  }

  get env() {
    return {
      ...process.env,
      PATH: `${dirname(programPath('tidings'))}:${process.env.PATH}`,
      PUBSUB_EMULATOR_HOST: this.brokers.broker.address,
      PUBSUB_PROJECT_ID: '',
    };
  }

  /** @param {string[]} args */
  start(args) {
    return new Run(programPath('tidings'), args, { env: this.env });
  }

  /**
   * @param {string[]} args
   * @param {{input?: string | Buffer, code?: number}} [options]
   */
  run(args, { input, code } = {}) {
    const run = this.start(args);
    run.child.stdin.end(input);
    return run.exits(code);
  }

  /** @param {string} script for bash, with pipefail */
  shell(script) {
    return new Run('bash', ['-o', 'pipefail', '-c', script], { env: this.env });
  }

  /** @param {string} command that gets a terminal for its output */
  onTerminal(command) {
    const args = ['--quiet', '--return', '--command', command, '/dev/null'];
    return new Run('script', args, { env: this.env }).exits();
  }
}

/**
 * A folder with these files, until the test ends.
 *
 * @param {import('node:test').TestContext} test
 * @param {Record<string, string | Buffer>} [files] by relative path
 */
export function folderWith(test, files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'tidings-cli-'));
  test.after(() => rmSync(folder, { recursive: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** @param {string} name a full name, which becomes PROJECT/ID */
export function short(name) {
  const [, project, , id] = name.split('/');
  return `${project}/${id}`;
}
