import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/**
 * Starts a push endpoint for one test. `pushed` fills with the data of the messages that it gets.
 *
 * @param {import('node:test').TestContext} test
 * @param {import('./fixture.mjs').Brokers} brokers
 * @param {number} [status] of every answer
 */
export async function startInbox(test, { testHost }, status = 204) {
  /** @type {string[]} */
  const pushed = [];
  const server = createServer(async (request, response) => {
    const { message } = /** @type {any} */ (await json(request));
    pushed.push(String(Buffer.from(message.data, 'base64')));
    response.writeHead(status).end();
  });
  await once(server.listen(0, testHost), 'listening');
  test.after(() => {
    server.close();
    server.closeAllConnections();
  });
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  return { pushEndpoint: `http://${testHost}:${port}/`, pushed };
}
