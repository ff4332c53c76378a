// The shop of examples/, which the demo shows and the tests check.

import { get, kubectl } from './kubernetes.mjs';
import { Project } from './project.mjs';
import { backlog, projectPath } from './release.mjs';

/** As many as examples/burst publishes. */
export const BURST_ORDERS = 1000;

export async function openShop() {
  await kubectl(['apply', '--filename', projectPath('examples')]);
  const shop = new Project('shop');
  await shop.waitUntilReady();
  return shop;
}

export function publishBurst() {
  return kubectl(['create', '--filename', projectPath('examples/burst')]);
}

/**
 * The backlog of the billing service, and its replicas.
 *
 * @param {Project} shop
 */
export async function observeBilling(shop) {
  const [figures, replicas, pods] = await Promise.all([
    backlog(shop.name, 'billing'),
    shop.replicas('billing'),
    get('pods', shop.name),
  ]);
  /** @type {{metadata: {labels: Record<string, string>}}[]} */
  const items = pods?.items ?? [];
  const stopped = !items.some((pod) => pod.metadata.labels.app === 'billing');
  return { ...figures, ...replicas, idle: stopped && replicas.wanted === 0 };
}

/**
 * Takes all invoices from the ledger. Delivery is at least once, so an order may have several.
 *
 * @param {Project} shop
 * @returns {Promise<{orders: Set<number>, pods: Set<string>}>} what was billed, and by whom
 */
export async function readLedger(shop) {
  const invoices = (await shop.drain('ledger')).map((text) => JSON.parse(text));
  return {
    orders: new Set(invoices.map(({ order }) => order)),
    pods: new Set(invoices.map(({ billedBy }) => billedBy)),
  };
}
