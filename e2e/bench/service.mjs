// A stand-in for a Kubernetes Service: each new connection goes to a ready broker, chosen at random,
// and stays there until one of its ends closes it.

import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** @typedef {import('../support/member.mjs').Member} Member */

const PROBE_INTERVAL_MS = 100;

export class Service {
  address = '';
  #members;
  #ready;
  #server = createServer({ noDelay: true }, (client) => this.#forward(client));
  #probes = setInterval(() => this.#probe(), PROBE_INTERVAL_MS);

  /** @param {Member[]} members all of them ready */
  constructor(members) {
    this.#members = members;
    this.#ready = new Set(members);
  }

  /** @param {Member[]} members all of them ready */
  static async start(members) {
    const service = new Service(members);
    await once(service.#server.listen(0, '127.0.0.1'), 'listening');
    const { port } = /** @type {import('node:net').AddressInfo} */ (service.#server.address());
    service.address = `127.0.0.1:${port}`;
    return service;
  }

  close() {
    clearInterval(this.#probes);
    this.#server.close();
  }

  #probe() {
    this.#members.forEach(async (member) => {
      if (await member.isReady().catch(() => false)) this.#ready.add(member);
      else this.#ready.delete(member);
    });
  }

  /** @param {import('node:net').Socket} client */
  #forward(client) {
    const member = [...this.#ready][Math.floor(Math.random() * this.#ready.size)];
    if (!member) {
      client.resetAndDestroy();
      return;
    }
    const [host, port] = member.broker.address.split(':');
    const broker = connect({ host, port: Number(port), noDelay: true });
    client.on('error', () => broker.destroy()).pipe(broker);
    broker.on('error', () => client.destroy()).pipe(client);
  }
}
