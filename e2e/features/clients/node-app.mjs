// usage: node node-app.mjs FOLDER
// An application on the version of Google's Node client that is installed in FOLDER. It does what
// app.mjs asks of it.

import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';

/** @typedef {import('@google-cloud/pubsub').PubSub} PubSub */

/** @type {typeof import('@google-cloud/pubsub')} */
const google = createRequire(`${process.argv[2]}/`)('@google-cloud/pubsub');

/** @type {Map<string, PubSub>} by address */
const clients = new Map();
/** @type {Map<number, import('@google-cloud/pubsub').Subscription>} */
const subscribers = new Map();
/** @type {import('@google-cloud/pubsub').Message[]} */
const deliveries = [];

/** @param {object} line */
const send = (line) => console.log(JSON.stringify(line));

/** @param {any} error */
const toStatus = ({ code, message }) => ({ code, message });

/** @param {string} address */
function connect(address) {
  process.env.PUBSUB_EMULATOR_HOST = address;
  const client = clients.get(address) ?? new google.PubSub({ projectId: 'unused' });
  clients.set(address, client);
  return client;
}

/** @param {Promise<string>} response */
async function outcome(response) {
  try {
    return await response;
  } catch (error) {
    if (!(error instanceof google.AckError)) throw error;
    return error.errorCode === google.AckResponses.Invalid ? 'INVALID_ACK_ID' : error.errorCode;
  }
}

/** @type {Record<string, (pubsub: PubSub, request: any) => unknown>} */
const ACTIONS = {
  async createSubscription(pubsub, { name, topic, settings }) {
    await pubsub.topic(topic).createSubscription(name, settings);
  },

  async updateSubscription(pubsub, { name, settings }) {
    await pubsub.subscription(name).setMetadata(settings);
  },

  async modifyPushConfig(pubsub, { name, pushConfig }) {
    await pubsub.subscription(name).modifyPushConfig(pushConfig);
  },

  async detach(pubsub, { name }) {
    await pubsub.detachSubscription(name);
  },

  async createSnapshot(pubsub, { name, snapshot }) {
    await pubsub.subscription(name).createSnapshot(snapshot);
  },

  async seek(pubsub, { name, snapshot, timeMs }) {
    await pubsub.subscription(name).seek(snapshot ?? new Date(timeMs));
  },

  publish(pubsub, { topic, messages, batchSize }) {
    const options = { messageOrdering: true, batching: { maxMessages: batchSize } };
    const publisher = pubsub.topic(topic, options);
    /** @param {import('./app.mjs').Outgoing} message */
    const publish = (message) =>
      publisher.publishMessage({ ...message, data: Buffer.from(message.data) });
    return Promise.all(messages.map(publish));
  },

  subscribe(pubsub, { name, subscriber }) {
    const subscription = pubsub.subscription(name);
    subscribers.set(subscriber, subscription);
    subscription.on('error', (error) => send({ subscriber, error: toStatus(error) }));
    subscription.on('message', (received) => {
      const { id, ackId, attributes, orderingKey, deliveryAttempt } = received;
      const delivery = deliveries.push(received) - 1;
      const data = String(received.data);
      const message = { id, ackId, data, attributes, orderingKey, deliveryAttempt };
      send({ subscriber, delivery, message });
    });
  },

  ack: (_, { delivery }) => outcome(deliveries[delivery].ackWithResponse()),

  nack: (_, { delivery }) => outcome(deliveries[delivery].nackWithResponse()),

  async acknowledge(pubsub, { name, ackIds }) {
    const config = /** @type {any} */ (await pubsub.getClientConfig());
    const client = new google.v1.SubscriberClient(config);
    try {
      await client.acknowledge({ subscription: name, ackIds });
      return null;
    } catch (error) {
      const { code, reason, errorInfoMetadata } = /** @type {any} */ (error);
      if (!reason) throw error;
      return { code, reason, failures: errorInfoMetadata };
    } finally {
      await client.close();
    }
  },

  close: (_, { subscriber }) => subscribers.get(subscriber)?.close(),
};

createInterface(process.stdin)
  .on('line', async (line) => {
    const { id, address, action, request } = JSON.parse(line);
    try {
      send({ id, result: await ACTIONS[action](connect(address), request) });
    } catch (error) {
      send({ id, error: toStatus(error) });
    }
  })
  .on('close', () => process.exit());
