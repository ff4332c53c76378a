// usage: node publisher.mjs COUNT
// Publishes COUNT orders. Nothing here is particular to Tidings.

import { PubSub } from '@google-cloud/pubsub';

const count = Number(process.argv[2]);
if (!Number.isInteger(count) || count < 1) {
  console.error('usage: node publisher.mjs COUNT');
  process.exit(2);
}

const pubsub = new PubSub();
const orders = pubsub.topic('orders');
await Promise.all(
  Array.from({ length: count }, (_, order) => orders.publishMessage({ json: { order } })),
);
console.log(`published ${count} orders`);
await pubsub.close();
