// The other end of a push: an HTTP or HTTPS server that records what it is sent.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { waitFor } from '../support/wait.mjs';

/** @typedef {{key: Buffer, cert: Buffer}} Credentials */

/** One request. */
export class Push {
  at = performance.now();

  /**
   * @param {http.IncomingMessage} request
   * @param {Buffer} body
   * @param {http.ServerResponse} response
   */
  constructor(request, body, response) {
    this.request = request;
    this.body = body;
    this.response = response;
  }

  get envelope() {
    return JSON.parse(String(this.body));
  }

  /** The data of a wrapped message. */
  get text() {
    return String(Buffer.from(this.envelope.message.data, 'base64'));
  }

  get isOpen() {
    return !this.response.writableEnded && !this.request.socket.destroyed;
  }

  /** @param {number} status */
  answer(status) {
    this.response.writeHead(status).end();
  }
}

export class Endpoint {
  /** @type {Push[]} */
  pushes = [];
  connections = 0;
  url = '';
  #server;
  #scheme;

  /**
   * @param {(push: Push) => number | void} respond gives the status, or leaves the request open
   * @param {Credentials} [credentials] for HTTPS
   */
  constructor(respond, credentials) {
    this.respond = respond;
    this.#scheme = credentials ? 'https' : 'http';
    this.#server = credentials ? https.createServer(credentials) : http.createServer();
    this.#server.keepAliveTimeout = 60_000;
    this.#server.on('connection', () => this.connections++);
    this.#server.on('request', (request, response) => {
      /** @type {Buffer[]} */
      const chunks = [];
      request.on('data', (/** @type {Buffer} */ chunk) => chunks.push(chunk));
      request.on('end', () => {
        const push = new Push(request, Buffer.concat(chunks), response);
        this.pushes.push(push);
        const status = this.respond(push);
        if (status) push.answer(status);
      });
    });
  }

  /**
   * Listens until the test ends.
   *
   * @param {import('node:test').TestContext} test
   * @param {string} host
   */
  async listen(test, host, port = 0) {
    await once(this.#server.listen(port, host), 'listening');
    const address = /** @type {import('node:net').AddressInfo} */ (this.#server.address());
    this.url = `${this.#scheme}://${host}:${address.port}`;
    test.after(() => {
      this.#server.close();
      this.#server.closeAllConnections();
    });
    return this;
  }

  get open() {
    return this.pushes.filter((push) => push.isOpen);
  }

  get texts() {
    return this.pushes.map((push) => push.text);
  }

  /**
   * Waits until `count` requests have come in all, and returns those that have.
   *
   * @param {number} count
   */
  async receive(count) {
    await waitFor(`${count} pushes`, () => this.pushes.length >= count, { intervalMs: 5 });
    return this.pushes;
  }
}

/** A certificate authority, in a folder of its own. */
export class Authority {
  #folder = mkdtempSync(join(tmpdir(), 'tidings-test-'));
  file = join(this.#folder, 'authority.pem');

  constructor() {
    this.#makeCertificate('authority', []);
  }

  /**
   * @param {string} names such as IP:127.0.0.1,DNS:localhost
   * @returns {Credentials}
   */
  issue(names) {
    const signer = ['-CA', 'authority.pem', '-CAkey', 'authority.key'];
    const extensions = [`subjectAltName=${names}`, 'basicConstraints=CA:FALSE'];
    return this.#makeCertificate('server', [
      ...signer,
      ...extensions.flatMap((extension) => ['-addext', extension]),
    ]);
  }

  remove() {
    rmSync(this.#folder, { recursive: true });
  }

  /**
   * @param {string} name
   * @param {string[]} flags
   */
  #makeCertificate(name, flags) {
    const common = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=${name}`;
    const files = ['-keyout', `${name}.key`, '-out', `${name}.pem`];
    execFileSync('openssl', [...common.split(' '), ...files, ...flags], {
      cwd: this.#folder,
      stdio: 'pipe',
    });
    /** @param {string} extension */
    const read = (extension) => readFileSync(join(this.#folder, `${name}.${extension}`));
    return { key: read('key'), cert: read('pem') };
  }
}
