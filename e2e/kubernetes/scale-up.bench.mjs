// Measures the time from a publish to the scale-up request, with the chart on a real cluster.
//
// The clock starts before Google's client is called, and stops when a watch on the API server
// shows the Deployment's replicas above zero. So it holds the whole publish, the API server's
// write, and the watch's own delay.

import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

import { get } from '../support/kubernetes.mjs';
import { Project } from '../support/project.mjs';
import { install } from '../support/release.mjs';
import { waitFor } from '../support/wait.mjs';

const ROUNDS = 21;
const TARGET_MS = 250;

/** @param {string} namespace whose one Deployment is `billing` */
async function watchReplicas(namespace) {
  // The local cluster's etcd cannot start a watch from nothing.
  const { metadata, spec } = await get('deployment/billing', namespace);
  const query = `watch=1&resourceVersion=${metadata.resourceVersion}`;
  const path = `/apis/apps/v1/namespaces/${namespace}/deployments?${query}`;
  const kubectl = spawn('kubectl', ['get', '--raw', path], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const latest = { replicas: spec.replicas, sinceMs: 0, stop: () => kubectl.kill() };
  createInterface(kubectl.stdout).on('line', (line) => {
    const nowMs = performance.now();
    const { replicas } = JSON.parse(line).object.spec;
    if (replicas !== latest.replicas) Object.assign(latest, { replicas, sinceMs: nowMs });
  });
  return latest;
}

await install();
const project = await Project.create('bench');
await project.applyIdleDeployment('billing');
await project.applyOrdersAndBilling({
  autoscale: { targetRef: { name: 'billing' }, maxReplicas: 1, cooldown: '1s' },
});
const orders = project.pubsub.topic('orders', { batching: { maxMessages: 1 } });
await orders.exists(); // connects
const deployment = await watchReplicas(project.name);

const timesMs = [];
try {
  for (let round = 0; round < ROUNDS; round++) {
    await waitFor('the scale-down', () => deployment.replicas === 0);
    await sleep(Math.random() * 1000); // so that no round is in step with a timer of the operator
    const startMs = performance.now();
    await orders.publishMessage({ data: Buffer.from('order') });
    await waitFor('the scale-up', () => deployment.replicas > 0);
    timesMs.push(deployment.sinceMs - startMs);
    await project.drain('billing');
  }
} finally {
  deployment.stop();
  await project.remove();
}

timesMs.sort((a, b) => a - b);
const [median, worst] = [timesMs[ROUNDS >> 1], timesMs[ROUNDS - 1]].map((ms) => ms.toFixed(0));
console.log(
  `Publish to scale-up request, ${ROUNDS} rounds from zero replicas: ` +
    `median ${median} ms, worst ${worst} ms (target: under ${TARGET_MS} ms)`,
);
