// A release of the chart on the local cluster, whose nodes have the images of with-images.sh.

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

/** Installs the chart, in a namespace that enforces the restricted Pod Security profile. */
export async function install() {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE, labels } });
  const values = '--set=insecure=true,image.tag=e2e';
  await helm(['install', RELEASE, CHART, '-n', NAMESPACE, values, '--wait', '--timeout=2m']);
  // A Service follows its pods a moment late.
  await waitFor("the operator's Service", () => scrape('operator'));
}

export async function installIfAbsent() {
  if (!(await get(`statefulset/${RELEASE}-broker`, NAMESPACE))) await install();
}

/**
 * Sends SIGKILL to a component's container, and waits until the kubelet has a new one ready.
 *
 * @param {'broker' | 'operator'} component
 * @param {() => Promise<unknown>} [lastMoment] runs first, with the container already frozen
 */
export async function killContainer(component, lastMoment) {
  const selector = `--selector=app.kubernetes.io/component=${component}`;
  const readPod = async () =>
    JSON.parse(await kubectl(['get', 'pods', '-n', NAMESPACE, selector, '-o=json'])).items[0];
  const { spec, status } = await readPod();
  const { containerID } = status.containerStatuses[0];
  /** @param {string} signal */
  const send = (signal) =>
    run(projectPath('e2e/cluster/cluster.sh'), [
      ...['exec', '--node', spec.nodeName.replace('node', ''), 'ctr', '--namespace=k8s.io'],
      ...['tasks', 'kill', `--signal=${signal}`, containerID.replace('containerd://', '')],
    ]);

  if (lastMoment) {
    await send('SIGSTOP');
    await lastMoment();
  }
  await send('SIGKILL');
  await waitFor(`a new ${component} container`, async () => {
    const [container] = (await readPod()).status.containerStatuses;
    return container.containerID !== containerID && container.ready;
  });
}

/** @param {'broker' | 'operator'} component */
export async function scrape(component) {
  const url = `http://${RELEASE}-${component}.${NAMESPACE}.svc:9090/metrics`;
  const response = await fetch(url, { signal: AbortSignal.timeout(2000) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return parseSamples(await response.text());
}

/**
 * What the operator exports about one subscription. A figure is undefined while it is unknown.
 *
 * @param {string} project
 * @param {string} subscription
 */
export async function backlog(project, subscription) {
  const samples = (await scrape('operator')).filter(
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
