// kubectl and helm, for programs that run under `e2e/cluster/cluster.sh exec`.

import { execFile } from 'node:child_process';

/**
 * Runs a program and returns its standard output. A failure's message holds its standard error.
 *
 * @param {string} program
 * @param {string[]} args
 * @param {{input?: string}} [options]
 * @returns {Promise<string>}
 */
export function run(program, args, { input = '' } = {}) {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { maxBuffer: 256 << 20 }, (error, stdout) =>
      error ? reject(error) : resolve(stdout),
    );
    // A program may exit without reading its input; its exit status tells whether that is a fault.
    child.stdin?.on('error', () => {}).end(input);
  });
}

// Outside `cluster.sh exec`, kubectl and helm would reach their user's own cluster.
function requireLocalCluster() {
  if (!process.env.KUBECONFIG?.endsWith('/cluster-state/kubeconfig')) {
    throw new Error('no local cluster: run this under `e2e/cluster/cluster.sh exec`');
  }
}

/**
 * @param {string[]} args
 * @param {{input?: string}} [options]
 */
export async function kubectl(args, options) {
  requireLocalCluster();
  return run('kubectl', args, options);
}

/** @param {string[]} args */
export async function helm(args) {
  requireLocalCluster();
  return run('helm', args);
}

/**
 * `kubectl apply` for objects, or for YAML text.
 *
 * @param {...(object | string)} manifests
 */
export function apply(...manifests) {
  const documents = manifests.map((each) =>
    typeof each === 'string' ? each : JSON.stringify(each),
  );
  return kubectl(['apply', '--filename=-'], { input: `---\n${documents.join('\n---\n')}` });
}

/**
 * @param {string} resource such as `deployment/billing`; a bare kind gives a list, if it has any
 * @param {string} [namespace]
 * @returns {Promise<any>} undefined if there is no such object
 */
export async function get(resource, namespace = 'default') {
  const json = await kubectl(['get', resource, '-n', namespace, '--ignore-not-found', '-o=json']);
  return json ? JSON.parse(json) : undefined;
}

/**
 * Sends a JSON merge patch, in which null removes a field.
 *
 * @param {string} resource
 * @param {string} namespace
 * @param {object} changes
 */
export function patch(resource, namespace, changes) {
  return kubectl([
    'patch',
    resource,
    '-n',
    namespace,
    '--type=merge',
    '-p',
    JSON.stringify(changes),
  ]);
}
