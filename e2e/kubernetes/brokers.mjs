// The release's brokers, as Kubernetes and as tidings.v1.Admin see them.

import assert from 'node:assert/strict';

import { Api } from '../broker/api.mjs';
import { callAdmin } from '../support/admin.mjs';
import { get, kubectl } from '../support/kubernetes.mjs';
import { NAMESPACE, RELEASE, inRelease, isReady, pods, upgrade } from '../support/release.mjs';
import { waitFor } from '../support/wait.mjs';

/** @typedef {import('../support/admin.mjs').ClusterView} ClusterView */

export const STATEFUL_SET = `statefulset/${RELEASE}-broker`;

/** @param {number} index */
export const brokerPod = (index) => get(`pod/${RELEASE}-broker-${index}`, NAMESPACE);

/** What one broker answers to GetCluster. @param {any} pod */
export async function clusterSeenBy(pod) {
  const api = new Api(`${pod.status.podIP}:8085`);
  try {
    return await callAdmin(api, 'GetCluster');
  } finally {
    api.close();
  }
}

/** The node ids that vote in a group. @param {ClusterView['groups'][0]} group */
export const voters = ({ replicas }) =>
  replicas.filter(({ voter }) => voter).map(({ nodeId }) => nodeId);

/**
 * Waits until there are just `count` pods, all ready, and every replica is in its place on them.
 *
 * @param {number} count
 * @returns {Promise<ClusterView>}
 */
export function settled(count) {
  const check = async () => {
    const brokers = await pods('broker');
    assert.deepEqual(brokers.map(isReady), Array(count).fill(true));
    const cluster = await clusterSeenBy(brokers[0]);
    const ready = cluster.brokers.filter((each) => each.ready).length;
    assert.ok(
      cluster.settled && cluster.size === count && ready === count,
      JSON.stringify(cluster),
    );
    return cluster;
  };
  return waitFor(`${count} brokers to settle`, check, { timeoutMs: 180_000, intervalMs: 500 });
}

/** @param {number} count */
export async function scaleTo(count) {
  await upgrade(`broker.replicas=${count}`);
  return settled(count);
}

/** Checks that each group has a voter in each of the three zones. @param {ClusterView} cluster */
export function assertSpreadOverZones({ brokers, groups }) {
  const zones = new Map(brokers.map(({ nodeId, zone }) => [nodeId, zone]));
  assert.equal(groups.length, 5);
  for (const group of groups) {
    assert.deepEqual(
      voters(group)
        .map((id) => zones.get(id))
        .sort(),
      ['a', 'b', 'c'],
    );
  }
}

/**
 * Runs `meanwhile` with some brokers down. A broker's volume ties it to its node, so its pod cannot
 * come back while that is cordoned.
 *
 * @param {number[]} indexes
 * @param {() => Promise<unknown>} meanwhile
 */
export async function whileDown(indexes, meanwhile) {
  const down = await Promise.all(indexes.map(brokerPod));
  const nodes = down.map(({ spec }) => spec.nodeName);
  await kubectl(['cordon', ...nodes]);
  try {
    // The last of a majority would wait for the quorum's sake.
    const grace = indexes.length > 1 ? ['--grace-period=1'] : [];
    await inRelease('delete', 'pod', ...grace, ...down.map(({ metadata }) => metadata.name));
    await meanwhile();
  } finally {
    await kubectl(['uncordon', ...nodes]);
  }
}
