// A machine for one broker: network and mount namespaces of its own. The namespace of isolated.sh
// routes between the hosts, and can drop their packets without a word to either end.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';

import { run } from './kubernetes.mjs';

/** Where a host reaches the process that made it. */
export const ROUTER = '10.255.255.254';

function becomeRouter() {
  const isolated =
    process.env.METADATA_SERVER_DETECTION === 'none' &&
    Object.keys(networkInterfaces()).every((name) => /^(lo|broker\d+)$/.test(name));
  assert.ok(isolated, 'this changes routes; run it under e2e/support/isolated.sh');
  writeFileSync('/proc/sys/net/ipv4/ip_forward', '1');
  // The reverse-path filter would make each one-way partition a two-way one.
  for (const scope of ['all', 'default']) {
    writeFileSync(`/proc/sys/net/ipv4/conf/${scope}/rp_filter`, '0');
  }
}

/**
 * @param {string[]} commands of `ip`
 * @param {string[]} [wrapper]
 */
function ip(commands, wrapper = []) {
  const [program, ...args] = [...wrapper, 'ip', '-batch', '-'];
  return run(program, args, { input: `${commands.join('\n')}\n` });
}

export class Host {
  #holder;
  /** @type {Set<string>} */
  #dropRules = new Set();

  /** @param {import('node:child_process').ChildProcessWithoutNullStreams} holder */
  constructor(holder) {
    const pid = Number(holder.pid);
    this.#holder = holder;
    // Made from the process id, so that tests which run side by side never share one.
    this.ip = [10, pid >> 16, (pid >> 8) & 255, pid & 255].join('.');
    /** A command that runs its arguments on this host, and kills them if this process dies. */
    this.wrapper = ['nsenter', `--target=${pid}`, '--net', '--mount'];
    this.wrapper.push('setpriv', '--pdeathsig=KILL');
  }

  static async create() {
    becomeRouter();
    // It keeps the namespaces until its input closes.
    const holder = spawn('unshare', ['--net', '--mount', 'sh', '-c', 'echo && read -r _']);
    holder.stderr.on('data', (text) => process.stderr.write(text));
    await once(holder.stdout, 'readable');
    assert.ok(holder.stdout.read(), 'cannot make namespaces for a broker');
    const host = new Host(holder);
    const link = `broker${holder.pid}`;
    await ip([
      `link add name ${link} up type veth peer name eth0 netns ${holder.pid}`,
      `address add ${ROUTER}/32 dev ${link}`,
      `route add ${host.ip} dev ${link}`,
    ]);
    const inside = [
      'link set lo up',
      'link set eth0 up',
      `address add ${host.ip}/32 dev eth0`,
      `route add default via ${ROUTER} dev eth0 onlink`,
    ];
    await ip(inside, host.wrapper);
    return host;
  }

  /**
   * Drops the packets that this host sends to `others`.
   *
   * @param {Host[]} others
   * @param {number} [port] only those to this port, which spares connections that `others` opened
   */
  async dropPacketsTo(others, port) {
    const rules = others
      .map(({ ip }) => `from ${this.ip} to ${ip} ${port ? `ipproto tcp dport ${port} ` : ''}`)
      .filter((rule) => !this.#dropRules.has(rule));
    for (const rule of rules) this.#dropRules.add(rule);
    await ip(rules.map((rule) => `rule add ${rule} blackhole`));
  }

  async stopDropping() {
    const rules = [...this.#dropRules];
    this.#dropRules.clear();
    if (rules.length > 0) await ip(rules.map((rule) => `rule delete ${rule} blackhole`));
  }

  /**
   * Mounts a tmpfs, which outlasts the processes that use it.
   *
   * @param {string} folder
   * @param {number} bytes
   */
  async mountDisk(folder, bytes) {
    const [program, ...args] = this.wrapper;
    await run(program, [...args, 'mount', '-t', 'tmpfs', '-o', `size=${bytes}`, 'tmpfs', folder]);
  }

  /** @param {string} path on this host, to be reached from outside it */
  path(path) {
    return `/proc/${this.#holder.pid}/root${path}`;
  }

  async remove() {
    await this.stopDropping();
    this.#holder.stdin.end();
    await once(this.#holder, 'close');
  }
}
