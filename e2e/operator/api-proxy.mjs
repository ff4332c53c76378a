// Stands between the operator and the real API server, to record its calls and to spoil some.

import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';

import { kubectl } from '../support/kubernetes.mjs';

const folder = mkdtempSync(join(tmpdir(), 'tidings-kubeconfig-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
let files = 0;

/** @param {string} text @returns {string} the path of a new file */
export function writeTemporary(text) {
  const path = join(folder, `${files++}`);
  writeFileSync(path, text);
  return path;
}

/** @param {object} cluster @param {object} [user] @returns {string} the flag that uses them */
export function kubeconfigFlag(cluster, user = {}) {
  const config = {
    'current-context': 'test',
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'test', user }],
  };
  return `--kubeconfig=${writeTemporary(JSON.stringify(config))}`;
}

/** The local cluster's own kubeconfig entries. */
export async function adminConfig() {
  const { clusters, users } = JSON.parse(await kubectl(['config', 'view', '--raw', '-o=json']));
  return { cluster: clusters[0].cluster, user: users[0].user };
}

/** @param {http.Server} server @returns {Promise<string>} its URL */
export async function listenOnLoopback(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  return `http://127.0.0.1:${port}`;
}

/** @typedef {{method: string, url: string, time: number, response: http.ServerResponse}} Call */

export class ApiProxy {
  /** @type {Call[]} */
  calls = [];
  /** @type {(call: Call) => unknown} may change the URL; truthy keeps a call from the server */
  intercept = () => false;
  flag = '';
  #server = http.createServer();

  async start() {
    const { cluster, user } = await adminConfig();
    const agent = new https.Agent({
      keepAlive: true,
      ca: readFileSync(cluster['certificate-authority']),
      cert: readFileSync(user['client-certificate']),
      key: readFileSync(user['client-key']),
    });
    this.#server.on('close', () => agent.destroy());
    this.#server.on('request', (request, response) => {
      const { method = '', url = '', headers } = request;
      const call = { method, url, time: performance.now(), response };
      this.calls.push(call);
      if (this.intercept(call)) return;
      delete headers.host;
      const upstream = https.request(
        cluster.server + call.url,
        { method, headers, agent },
        (answer) => {
          if (response.writableEnded) return answer.destroy();
          response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
          answer.on('data', (data) => response.writableEnded || response.write(data));
          answer.on('close', () => response.end());
          response.on('close', () => answer.destroy());
        },
      );
      pipeline(request, upstream, (error) => error && response.destroy());
    });
    this.flag = kubeconfigFlag({ server: await listenOnLoopback(this.#server) });
    return this;
  }

  /** The watches that are open now. */
  get watches() {
    const open = (/** @type {Call} */ { response }) =>
      !response.writableEnded && !response.destroyed;
    return this.calls.filter((call) => call.url.includes('watch=1') && open(call));
  }

  close() {
    this.#server.close();
    this.#server.closeAllConnections();
  }
}
