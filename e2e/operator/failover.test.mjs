import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { after, before, describe, it } from 'node:test';

import { eventually, Stack } from './fixture.mjs';
import { Operator } from './operator.mjs';

/** Stands in for a Service, some of whose pods are on a node that has died without a word. */
class Service {
  #sockets = [];
  #deadEnds = 0;
  #server;

  constructor(backend) {
    const [host, port] = backend.split(':');
    this.#server = net.createServer((client) => {
      this.#sockets.push(client.on('error', () => {}));
      if (this.#deadEnds-- > 0) return;
      const broker = net.connect(Number(port), host).on('error', () => {});
      this.#sockets.push(broker);
      client.pipe(broker).pipe(client);
    });
  }

  async listen() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return `127.0.0.1:${this.#server.address().port}`;
  }

  /** Silences the open connections, and the next `deadEnds` too. */
  loseNode(deadEnds) {
    this.#deadEnds = deadEnds;
    for (const socket of this.#sockets) socket.unpipe();
  }

  close() {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }
}

describe('an operator whose broker goes silent', () => {
  let stack;
  let service;
  before(async () => {
    stack = await Stack.start();
    await stack.operator.stop();
    service = new Service(stack.broker.address);
    stack.operator = await new Operator(await service.listen(), [stack.proxy.flag]).start();
  });
  after(() => stack.stop().finally(() => service.close()));

  it('goes on scaling, though its next connections lead nowhere too', async () => {
    const autoscale = { targetRef: { name: 'worker' }, maxReplicas: 5, backlogPerReplica: 1 };
    const shop = await stack.shop({ autoscale });
    await shop.applyWorkload('worker');
    await shop.reaches('subscription/billing', 'Active', 'Autoscaling');

    service.loseNode(4);
    await shop.publish(3);
    await eventually(async () => (await shop.get('deployment/worker')).spec.replicas, 3);
    await stack.operator.logged(/gone silent/);
  });

  it('sends a waiting call again, so that no manifest shows a failure', async () => {
    const shop = await stack.shop();
    service.loseNode(0);
    await shop.apply('Topic', 'later');
    await shop.reaches('topic/later', 'UpToDate');
    assert.doesNotMatch(stack.operator.logLines.join('\n'), /a broker call failed.*later/);
  });
});
