// The command line, and each way in which a kubeconfig reaches the real API server.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { after, before, describe, it } from 'node:test';

import { programPath } from '../support/broker.mjs';
import { kubectl, run } from '../support/kubernetes.mjs';
import { adminConfig, kubeconfigFlag, listenOnLoopback, writeTemporary } from './api-proxy.mjs';
import { deleteCrds, eventually, installCrds } from './fixture.mjs';
import { Operator } from './operator.mjs';

const CONNECTED = /reconciling manifests/;
const UNTRUSTED = /cannot watch.*SSL handshake; check certificate-authority/;
const base64 = (path) => readFileSync(path).toString('base64');

describe('connecting to Kubernetes', () => {
  let cluster, user, token, broker;
  // The operator needs no broker for this, so it gets a port of ours that hangs up.
  const noBroker = http.createServer().on('connection', (socket) => socket.destroy());
  before(async () => {
    await installCrds();
    ({ cluster, user } = await adminConfig());
    broker = new URL(await listenOnLoopback(noBroker)).host;
    await kubectl(['create', 'serviceaccount', 'reader']);
    await kubectl([
      'create',
      'clusterrolebinding',
      'reader',
      '--clusterrole=cluster-admin',
      '--serviceaccount=default:reader',
    ]);
    token = await kubectl(['create', 'token', 'reader']);
  });
  after(async () => {
    noBroker.close();
    await kubectl(['delete', 'serviceaccount/reader', 'clusterrolebinding/reader']);
    await deleteCrds();
  });

  /** Runs an operator until it logs `pattern` and `then` is done, and checks that it stops cleanly. */
  async function logs(pattern, flags, then = () => {}) {
    const operator = new Operator(broker, flags);
    try {
      await (await operator.launch()).logged(pattern);
      await then(operator);
    } finally {
      assert.equal(await operator.stop(), 0);
    }
  }

  it('works through $KUBECONFIG, with certificates in files', () => logs(CONNECTED, []));

  it('works with certificates in place', () => {
    const flag = kubeconfigFlag(
      {
        server: cluster.server,
        'certificate-authority-data': base64(cluster['certificate-authority']),
      },
      {
        'client-certificate-data': base64(user['client-certificate']),
        'client-key-data': base64(user['client-key']),
      },
    );
    return logs(CONNECTED, [flag]);
  });

  it('picks up a token that is replaced', () => {
    const tokenFile = writeTemporary('expired');
    return logs(/Unauthorized/, [kubeconfigFlag(cluster, { tokenFile })], (operator) => {
      writeFileSync(tokenFile, token);
      return operator.logged(CONNECTED);
    });
  });

  it('works with an exec plugin that gives a token or a certificate', async () => {
    const apiVersion = 'client.authentication.k8s.io/v1';
    const clientCertificateData = readFileSync(user['client-certificate'], 'utf8');
    const clientKeyData = readFileSync(user['client-key'], 'utf8');
    for (const status of [{ token }, { clientCertificateData, clientKeyData }]) {
      const answer = writeTemporary(JSON.stringify({ apiVersion, kind: 'ExecCredential', status }));
      const exec = { apiVersion, command: 'cat', args: [answer], provideClusterInfo: true };
      await logs(CONNECTED, [kubeconfigFlag(cluster, { exec })]);
    }
  });

  it("checks the server's certificate and its name, unless told not to", async () => {
    const { server } = cluster;
    const named = (name) => kubeconfigFlag({ ...cluster, 'tls-server-name': name }, user);
    const stranger = { server, 'certificate-authority': user['client-certificate'] };
    await logs(UNTRUSTED, [kubeconfigFlag(stranger, user)]);
    await logs(UNTRUSTED, [kubeconfigFlag({ server }, user)]);
    await logs(UNTRUSTED, [named('other.test')]);
    await logs(CONNECTED, [named('kubernetes.default')]);
    await logs(CONNECTED, [kubeconfigFlag({ server, 'insecure-skip-tls-verify': true }, user)]);
  });

  it('goes through proxy-url', async (t) => {
    const { hostname, port, host } = new URL(cluster.server);
    const asked = new Set();
    const proxy = http.createServer().on('connect', (request, socket) => {
      asked.add(request.url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(socket, connect(port, hostname), socket, () => {});
    });
    t.after(() => proxy.close());
    const flag = kubeconfigFlag({ ...cluster, 'proxy-url': await listenOnLoopback(proxy) }, user);

    await logs(CONNECTED, [flag]);
    assert.deepEqual([...asked], [host]);
  });

  it("keeps a server's path, sends no token in plain text, and follows no redirect", async (t) => {
    const requests = [];
    const server = http.createServer((request, response) => {
      requests.push(request);
      response.writeHead(302, { Location: '/elsewhere' }).end();
    });
    t.after(() => server.close());
    const flag = kubeconfigFlag({ server: `${await listenOnLoopback(server)}/k8s/one` }, { token });

    await logs(/HTTP 302/, [flag]);
    for (const { url, headers } of requests) {
      assert.match(url, /^\/k8s\/one\/apis\//);
      assert.equal(headers.authorization, undefined);
    }
  });

  it('stops cleanly while a server keeps it waiting', async (t) => {
    let waiting = 0;
    const server = http.createServer((request, response) => {
      if (waiting++ % 2) response.writeHead(200).write('{');
    });
    t.after(() => server.close());
    const flag = kubeconfigFlag({ server: await listenOnLoopback(server) });

    await logs(/serving/, [flag], () => eventually(() => waiting, 3));
  });

  it('refuses bad flags and settings at once, and names them', async () => {
    const withUser = (settings) => kubeconfigFlag(cluster, settings);
    const notPem = writeTemporary('not PEM');
    for (const [flags, error] of [
      [['--broker=pubsub'], /--broker is "pubsub"; it must be HOST:PORT/],
      [['--broker=pubsub.test:8085'], /not loopback.*pass --insecure/],
      [['--scaler-listen=:0'], /--scaler-listen.*pass --insecure/],
      [['--metrics-listen=9090'], /--metrics-listen: "9090"/],
      [[`--broker=${broker}`, `--scaler-listen=${broker}`], /cannot listen on/],
      [['--log-level=loud'], /must be debug, info/],
      [['uninstall', '--deployment=operator'], /must be NAMESPACE\/NAME/],
      [[`--kubeconfig=${notPem}.missing`], /cannot read .*No such file/],
      [[withUser({ 'auth-provider': { name: 'gcp' } })], /auth-provider.* is not supported/],
      [[withUser({ exec: { apiVersion: 'v1', command: 'no-such-plugin' } })], /cannot run/],
      [[kubeconfigFlag({ ...cluster, 'certificate-authority': notPem })], /not usable PEM/],
    ]) {
      await assert.rejects(run(programPath('tidings-operator'), flags), error);
    }
  });
});
