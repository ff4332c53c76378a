// A release of the chart on the local cluster, whose nodes have the images of with-images.sh.

import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

import { apply, get, helm, kubectl, run } from './kubernetes.mjs';
import { parseSamples } from './prometheus.mjs';
import { waitFor } from './wait.mjs';

/** @param {string} path from the top of the checkout */
export const projectPath = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const CHART = projectPath('charts/tidings');
export const RELEASE = 'tidings';
export const NAMESPACE = 'tidings';
export const ENDPOINT = `pubsub.${NAMESPACE}.svc:8085`;
export const OPERATOR_HOST = `${RELEASE}-operator.${NAMESPACE}.svc`;

/** @param {...string} args */
export const inRelease = (...args) => kubectl(['--namespace', NAMESPACE, ...args]);

/** @param {...string} args */
export const clusterCommand = (...args) => run(projectPath('e2e/cluster/cluster.sh'), args);

/**
 * Installs the chart, in a namespace that enforces the restricted Pod Security profile.
 *
 * @param {...string} settings such as `broker.replicas=1`
 */
export async function install(...settings) {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE, labels } });
  const values = `--set=${['insecure=true', 'image.tag=e2e', ...settings]}`;
  await helm(['install', RELEASE, CHART, '-n', NAMESPACE, values, '--wait', '--timeout=2m']);
  // A Service follows its pods a moment late.
  await waitFor('the operator to hear from a broker', async () =>
    (await scrapeOperator()).some(({ name, value }) => name.endsWith('_feed_up') && value === 1),
  );
}

/** @param {...string} settings */
export async function installIfAbsent(...settings) {
  if (!(await get(`statefulset/${RELEASE}-broker`, NAMESPACE))) await install(...settings);
}

/** Changes values, and waits for nothing. @param {...string} settings */
export function upgrade(...settings) {
  return helm(['upgrade', RELEASE, CHART, '-n', NAMESPACE, '--reuse-values', `--set=${settings}`]);
}

/**
 * @param {string} selector
 * @returns {Promise<any[]>} sorted by name
 */
async function selectPods(selector) {
  return JSON.parse(await inRelease('get', 'pods', `--selector=${selector}`, '-o=json')).items;
}

/** @param {'broker' | 'operator'} component */
export const pods = (component) => selectPods(`app.kubernetes.io/component=${component}`);

/** @param {any} pod */
export const isReady = ({ metadata, status }) =>
  !metadata.deletionTimestamp &&
  status.conditions?.some(
    (/** @type {any} */ each) => each.type === 'Ready' && each.status === 'True',
  );

/** The pod of the operator that holds the Lease. */
export function leadingOperator() {
  return waitFor('an operator to lead', async () => {
    const { spec } = await get(`lease/${RELEASE}-operator`, NAMESPACE);
    const [pod] = await selectPods('pubsub.tidings.dev/leader');
    return spec.holderIdentity.startsWith(`${pod.metadata.name}_`) && isReady(pod) && pod;
  });
}

/**
 * Sends SIGKILL to a pod's container.
 *
 * @param {any} pod
 * @param {() => Promise<unknown>} [lastMoment] runs first, with the container already frozen
 */
export async function killContainer({ spec, status }, lastMoment) {
  const { containerID } = status.containerStatuses[0];
  /** @param {string} signal */
  const send = (signal) =>
    clusterCommand(
      ...['exec', '--node', spec.nodeName.replace('node', ''), 'ctr', '--namespace=k8s.io'],
      ...['tasks', 'kill', `--signal=${signal}`, containerID.replace('containerd://', '')],
    );

  if (lastMoment) {
    await send('SIGSTOP');
    await lastMoment();
  }
  await send('SIGKILL');
}

/** @param {string} host a pod's address or a Service's name */
export async function scrape(host) {
  // No agent, since a kept connection would stay with a pod that its Service has dropped.
  const request = http.get(`http://${host}:9090/metrics`, {
    agent: false,
    signal: AbortSignal.timeout(2000),
  });
  const [response] = await once(request, 'response');
  if (response.statusCode !== 200) throw new Error(`${host} answered ${response.statusCode}`);
  return parseSamples(await text(response));
}

const scrapeOperator = () => scrape(OPERATOR_HOST);

/**
 * What the operator exports about one subscription. A figure is undefined while it is unknown.
 *
 * @param {string} project
 * @param {string} subscription
 */
export async function backlog(project, subscription) {
  const samples = (await scrapeOperator()).filter(
    ({ labels }) => labels.project_id === project && labels.subscription_id === subscription,
  );
  /** @param {string} gauge */
  const read = (gauge) =>
    samples.find(({ name }) => name === `pubsub_subscription_${gauge}_by_region`)?.value;
  return {
    messages: read('num_unacked_messages'),
    bytes: read('unacked_bytes'),
    ageSeconds: read('oldest_unacked_message_age'),
  };
}

/**
 * @param {string} project
 * @param {string} subscription
 * @param {number} messages
 */
export function waitForBacklog(project, subscription, messages) {
  return waitFor(`a backlog of ${messages} on ${subscription}`, async () => {
    const found = await backlog(project, subscription);
    if (found.messages !== messages) throw new Error(`it is ${found.messages ?? 'unknown'}`);
    return found;
  });
}
