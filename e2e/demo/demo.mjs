// `./dev demo`: a burst of orders wakes a Deployment from zero, which bills them and sleeps again.

import { inRelease, install } from '../support/release.mjs';
import {
  BURST_ORDERS,
  observeBilling,
  openShop,
  publishBurst,
  readLedger,
} from '../support/shop.mjs';
import { waitFor } from '../support/wait.mjs';

const BAR_WIDTH = 25;

/**
 * @param {number} code of an ANSI style
 * @param {string} text
 */
function styled(code, text) {
  return process.stdout.isTTY && process.stdout.hasColors() ? `\x1b[${code}m${text}\x1b[0m` : text;
}

/**
 * @param {string} title
 * @param {string} [command] what one would type for it
 */
function step(title, command) {
  console.log(`\n${styled(1, title)}`);
  if (command) console.log(styled(36, `$ ${command}`));
}

/** @param {Awaited<ReturnType<typeof observeBilling>>} state */
function describe({ messages, ageSeconds, wanted, ready }) {
  const bar = '█'.repeat(Math.ceil(((messages ?? 0) / BURST_ORDERS) * BAR_WIDTH));
  const age = messages ? `${ageSeconds?.toFixed(1)} s` : '-';
  const pods = '●'.repeat(Math.min(ready, wanted)) + '○'.repeat(Math.max(wanted - ready, 0));
  return [
    String(messages ?? '?').padStart(7),
    styled(33, bar.padEnd(BAR_WIDTH)),
    age.padStart(7),
    `${String(wanted).padStart(8)} ${styled(32, pods)}`,
  ].join('  ');
}

/**
 * Prints a row for each change, until the backlog has come and gone and no pod is left.
 *
 * @param {import('../support/project.mjs').Project} shop
 */
async function watchBilling(shop) {
  console.log(`\n   time  backlog  ${' '.repeat(BAR_WIDTH)}   oldest  replicas (● ready)`);
  const start = performance.now();
  let woke = false;
  let shown = '';
  const printRow = async () => {
    const state = await observeBilling(shop);
    const row = describe(state);
    const seconds = ((performance.now() - start) / 1000).toFixed(0);
    if (row !== shown) console.log(`${seconds.padStart(5)} s  ${row}`);
    shown = row;
    woke ||= state.wanted > 0;
    return woke && state.idle && state.messages === 0;
  };
  await waitFor('the burst to be billed', printRow, { timeoutMs: 180_000, intervalMs: 900 });
}

step(
  '1. Install Tidings, with a broker in each zone',
  'helm install tidings charts/tidings -n tidings --create-namespace --set insecure=true',
);
await install();
const columns = '--output=custom-columns=POD:.metadata.name,NODE:.spec.nodeName';
console.log((await inRelease('get', 'pods', columns)).trimEnd());

step('2. Declare topics, subscriptions and a billing service', 'kubectl apply -f examples/');
const shop = await openShop();
console.log((await shop.kubectl('get', 'pubsub')).trimEnd());

step('3. With nothing to bill, the service scales to zero');
await waitFor('billing to scale to zero', async () => (await observeBilling(shop)).idle);
console.log((await shop.kubectl('get', 'deployment', 'billing')).trimEnd());

step(
  `4. Publish ${BURST_ORDERS} orders with Google's Node client`,
  'kubectl create -f examples/burst/',
);
await publishBurst();
await watchBilling(shop);

const { orders, pods } = await readLedger(shop);
step(
  `${pods.size} pods billed ${orders.size} of ${BURST_ORDERS} orders, and none is left running.`,
);
await shop.remove();
if (orders.size !== BURST_ORDERS) process.exitCode = 1;
