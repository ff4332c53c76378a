// Admin's calls about the cluster. Answers have every field, since 0 and false matter in them.

import { fileURLToPath } from 'node:url';

import { loadSync } from '@grpc/proto-loader';

/**
 * @typedef {{nodeId: number, memberId: string, zone: string, address: string, reachable: boolean,
 *   ready: boolean, stopping: boolean, diskFull: boolean, replicas: number, leaders: number}} BrokerView
 * @typedef {{nodeId: number, voter: boolean, inSync: boolean, lagEntries: number}} ReplicaView
 * @typedef {{id: number, leader?: number, term: number, replicas: ReplicaView[],
 *   underReplicated: boolean}} GroupView
 * @typedef {{id: string, answeringNodeId: number, size: number, neededBrokers: number,
 *   settled: boolean, brokers: BrokerView[], groups: GroupView[]}} ClusterView
 */

const definitions = loadSync('tidings/v1/admin.proto', {
  includeDirs: [
    '../../proto',
    '../node_modules/@google-cloud/pubsub/build/protos',
    '../node_modules/google-gax/build/protos',
  ].map((path) => fileURLToPath(new URL(path, import.meta.url))),
  longs: Number,
  defaults: true,
});

const ADMIN = /** @type {import('@grpc/grpc-js').ServiceDefinition} */ (
  definitions['tidings.v1.Admin']
);

/**
 * @param {import('../broker/api.mjs').Api} api
 * @param {'GetCluster' | 'Resize'} method
 * @param {object} [request]
 * @returns {Promise<ClusterView>}
 */
export async function callAdmin(api, method, request = {}) {
  const { path, requestSerialize, responseDeserialize } = ADMIN[method];
  return responseDeserialize(
    await api.call(path, requestSerialize(request), { timeoutMs: 10_000 }),
  );
}

/**
 * What a WatchBacklog stream has said, by subscription. An unknown backlog is absent.
 *
 * @param {any[]} updates
 * @returns {Map<string, {messages: number, bytes: number}>}
 */
export function latestBacklogs(updates) {
  const backlogs = new Map();
  for (const { changed, removed } of updates) {
    for (const name of removed) backlogs.delete(name);
    for (const { subscription, regions } of changed) {
      const [region] = regions;
      if (!region) backlogs.delete(subscription);
      else backlogs.set(subscription, { messages: region.messages ?? 0, bytes: region.bytes ?? 0 });
    }
  }
  return backlogs;
}
