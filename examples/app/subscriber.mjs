// Turns each order into an invoice, slowly. Nothing here is particular to Tidings.

import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';

import { PubSub } from '@google-cloud/pubsub';

const WORK_MS = 200;

const pubsub = new PubSub();
const invoices = pubsub.topic('invoices');

// A replica that takes only what it can work on leaves the rest for the replicas that join it.
const billing = pubsub.subscription('billing', {
  flowControl: { maxMessages: 5, allowExcessMessages: false },
  streamingOptions: { maxStreams: 1 },
});

/** @param {import('@google-cloud/pubsub').Message} message */
async function bill(message) {
  try {
    const { order } = JSON.parse(message.data.toString());
    await sleep(WORK_MS);
    await invoices.publishMessage({ json: { order, billedBy: hostname() } });
    message.ack(); // last, so that an order is billed again if this pod dies
  } catch (error) {
    console.error(`cannot bill message ${message.id}:`, error);
    message.nack();
  }
}

billing.on('message', bill);
billing.on('error', (error) => {
  console.error(error);
  process.exit(1);
});

// Scaling down sends SIGTERM. Closing sends the pending acks and hands back the other messages.
process.once('SIGTERM', async () => {
  await billing.close();
  process.exit(0);
});
