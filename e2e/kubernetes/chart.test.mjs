import assert from 'node:assert/strict';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { before, test } from 'node:test';

import { get, helm, kubectl, run } from '../support/kubernetes.mjs';
import { CHART, NAMESPACE, RELEASE, installIfAbsent, projectPath } from '../support/release.mjs';

const render = (...args) => helm(['template', 'demo', CHART, '--set=insecure=true', ...args]);

/** The rendered objects of one template, as the API server would store them. */
async function admit(template, ...args) {
  const input = await render(`--show-only=templates/${template}`, ...args);
  const dryRun = ['create', '--filename=-', '--dry-run=server', '--output=json'];
  return JSON.parse(await kubectl(dryRun, { input }));
}

before(() => installIfAbsent());

test('without insecure=true the chart refuses, and installs nothing', async () => {
  await assert.rejects(helm(['install', 'refused', CHART]), /no authentication.*insecure=true/);
  assert.equal(await get('service/pubsub'), undefined);
});

for (const [setting, cause] of [
  ['broker.replicas=0', /broker\/replicas.*0.*1/],
  ['broker.spread=always', /broker\/spread.*preferred.*required/],
  ['broker.soleSurvivor=broker-0', /broker\/soleSurvivor.*broker-0/],
  ['broker.soleSurvivor=00000000c0ffee01/3', /names broker 3.*at least 4/],
  ['broker.replica=1', /'replica' not allowed/],
  ['broker.shards=65', /broker\/shards.*65.*64/],
  ['broker.storage.size=10', /broker\/storage\/size/],
  ['region=US East', /region.*US East/],
  ['operator.scaleTargets[0].apiGroups={apps},operator.scaleTargets[0].resources={*}', /scale\$/],
]) {
  test(`the chart refuses ${setting}`, () => assert.rejects(render(`--set=${setting}`), cause));
}

test('the text "false" does not count as insecure=true', async () => {
  await assert.rejects(render('--set-string=insecure=false'), /insecure.*want boolean/);
});

test('a release name too long for a StatefulSet is refused', async () => {
  const args = ['template', 'a'.repeat(46), CHART, '--set=insecure=true'];
  await assert.rejects(helm(args), /release name.*at most 45/);
});

test('two renders are equal, so GitOps tools see no drift', async () => {
  assert.equal(await render(), await render());
});

test('the number of brokers is in neither the pod template nor the count', async () => {
  const [three, five] = await Promise.all(
    [3, 5].map((count) =>
      render('--show-only=templates/broker.yaml', `--set=broker.replicas=${count}`),
    ),
  );
  assert.equal(five.replace('tidings.dev/replicas: "5"', 'tidings.dev/replicas: "3"'), three);
});

test('values reach the pods', async () => {
  const digest = `sha256:${'0'.repeat(64)}`;
  const values = {
    region: 'europe-west1',
    clusterDomain: 'k8s.example.test',
    image: { repository: 'example.test/tidings', digest, pullSecrets: ['pull'] },
    podSecurityContext: { runAsUser: 1000680000, fsGroup: null },
    broker: {
      spread: 'required',
      quorumWaitSeconds: 600,
      storage: { size: '1Ti', className: 'fast' },
      nodeSelector: { disk: 'ssd' },
      tolerations: [{ key: 'dedicated', operator: 'Exists' }],
      podLabels: { team: 'shop', 'app.kubernetes.io/component': 'other' },
      podAnnotations: { note: 'a: "b"\n# c' },
    },
  };
  const { spec } = await admit('broker.yaml', `--set-json=${JSON.stringify(values)}`);
  const { metadata, spec: pod } = spec.template;

  assert.equal(pod.containers[0].image, `example.test/tidings@${digest}`);
  assert.ok(pod.containers[0].args.includes('--region=europe-west1'));
  assert.match(
    pod.containers[0].args.join(' '),
    /--peer-address=\S+\.svc\.k8s\.example\.test:8086/,
  );
  assert.ok(pod.containers[0].args.includes('--quorum-wait=600'));
  assert.ok(pod.terminationGracePeriodSeconds > 603);
  assert.deepEqual(
    pod.topologySpreadConstraints.map(({ whenUnsatisfiable }) => whenUnsatisfiable),
    ['DoNotSchedule', 'DoNotSchedule'],
  );
  assert.deepEqual(pod.imagePullSecrets, [{ name: 'pull' }]);
  assert.equal(pod.securityContext.runAsUser, 1000680000);
  assert.equal(pod.securityContext.fsGroup, undefined);
  assert.deepEqual(pod.nodeSelector, values.broker.nodeSelector);
  assert.deepEqual(pod.tolerations, values.broker.tolerations);
  assert.deepEqual(metadata.annotations, values.broker.podAnnotations);
  assert.equal(metadata.labels.team, 'shop');
  assert.equal(metadata.labels['app.kubernetes.io/component'], 'broker');
  assert.equal(spec.volumeClaimTemplates[0].spec.storageClassName, 'fast');
  assert.equal(spec.volumeClaimTemplates[0].spec.resources.requests.storage, '1Ti');
});

test('crds.install=false leaves the CRDs out', async () => {
  assert.match(await render(), /kind: CustomResourceDefinition/);
  assert.doesNotMatch(await render('--set=crds.install=false'), /kind: CustomResourceDefinition/);
});

test('helm upgrade upgrades the CRDs', async (t) => {
  const newer = await mkdtemp(join(tmpdir(), 'chart-'));
  t.after(() => rm(newer, { recursive: true }));
  await run('cp', ['--recursive', '--dereference', `${CHART}/.`, newer]);
  const file = join(newer, 'files/crds/topic.yaml');
  await writeFile(file, (await readFile(file, 'utf8')).replace('[pubsub]', '[pubsub, newer]'));
  const categoriesAfterUpgrade = async (chart) => {
    await helm(['upgrade', RELEASE, chart, '-n', NAMESPACE, '--reuse-values']);
    return (await get('crd/topics.pubsub.tidings.dev')).spec.names.categories;
  };

  assert.deepEqual(await categoriesAfterUpgrade(newer), ['pubsub', 'newer']);
  assert.deepEqual(await categoriesAfterUpgrade(CHART), ['pubsub']);
});

test('the operator may scale workloads, but not change them or read Secrets', async () => {
  const user = `--as=system:serviceaccount:${NAMESPACE}:${RELEASE}-operator`;
  const may = (...request) =>
    kubectl(['auth', 'can-i', user, ...request]).then(
      () => true,
      () => false,
    );
  assert.equal(await may('patch', 'statefulsets', '--subresource=scale'), true);
  assert.equal(await may('patch', 'deployments'), false);
  assert.equal(await may('patch', 'pods', '--namespace', 'default'), false);
  assert.equal(await may('get', 'secrets', '--namespace', NAMESPACE), false);
  assert.equal(await may('delete', 'topics.pubsub.tidings.dev'), false);
});

test("a broker's container has no token", async () => {
  const { spec } = await get(`pod/${RELEASE}-broker-0`, NAMESPACE);
  assert.deepEqual(
    spec.containers[0].volumeMounts.map(({ name }) => name),
    ['data', 'zone'],
  );
});

test("the chart's appVersion is the version of the programs", async () => {
  const [, appVersion] = /^appVersion: (.*)$/m.exec(await helm(['show', 'chart', CHART]));
  const version = await run(projectPath('build/bin/tidings-broker'), ['--version']);
  assert.equal(version.trim().split(' ').at(-1), appVersion);
});
