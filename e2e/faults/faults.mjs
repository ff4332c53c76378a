// The faults of a run. Each does its harm, lets the clients meet it, and takes it away again.

import assert from 'node:assert/strict';
import { readdirSync, rmSync, truncateSync } from 'node:fs';
import { relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { PEER_PORT } from '../support/member.mjs';
import { filesIn, flipBit, writtenBytes } from '../support/volume-files.mjs';
import { waitFor } from '../support/wait.mjs';

/** @typedef {import('../support/member.mjs').Member} Member */

/**
 * @typedef {object} Scene
 * @property {import('../support/broker-cluster.mjs').BrokerCluster} cluster
 * @property {import('./workload.mjs').Workload} workload
 * @property {import('./random.mjs').Random} random
 * @property {(text: string) => void} say
 */

/** @typedef {(scene: Scene) => Promise<void>} Fault */

/**
 * From too short for anyone to notice, to longer than a call waits for a leader.
 *
 * @param {Scene} scene
 */
const linger = ({ random }) => sleep(random.below(random.pick([300, 2000, 4000, 7000])));

/**
 * @param {Scene} scene
 * @param {number} count
 */
function victims({ cluster, random, say }, count) {
  const chosen = random.shuffled(cluster.active).slice(0, count);
  say(`of broker ${chosen.map(({ nodeId }) => nodeId).join(', ')}`);
  return chosen;
}

/**
 * @param {Scene} scene
 * @param {Member[]} members
 * @param {NodeJS.Signals} signal
 */
async function restart(scene, members, signal) {
  await Promise.all(members.map((member) => member.stop(signal)));
  await linger(scene);
  for (const member of members) {
    member.launch();
    await sleep(scene.random.below(300));
  }
}

/** @type {Fault} */
async function killAfterCreate(scene) {
  const { cluster, workload, random } = scene;
  const members = victims(scene, random.pick([1, 2, cluster.size]));
  const topic = await workload.create();
  if (random.below(2)) await workload.create(topic);
  await restart(scene, members, 'SIGKILL');
}

/** @type {Fault} */
async function freeze(scene) {
  const members = victims(scene, scene.random.pick([1, 1, 2]));
  for (const { broker } of members) broker.signal('SIGSTOP');
  await linger(scene);
  for (const { broker } of members) broker.signal('SIGCONT');
}

/**
 * @param {(scene: Scene) => Promise<unknown>} cut
 * @param {Fault} [meanwhile]
 * @returns {Fault}
 */
function partition(cut, meanwhile = linger) {
  return async (scene) => {
    await cut(scene);
    await linger(scene);
    await meanwhile(scene);
    await scene.cluster.heal();
  };
}

/** @param {Scene} scene */
function cutOffMinority(scene) {
  return scene.cluster.partition(
    ...victims(scene, 1 + scene.random.below(scene.cluster.size >> 1)),
  );
}

/**
 * Two brokers lose each other, and the rest hear both.
 *
 * @param {Scene} scene
 */
function cutOneLink(scene) {
  const [one, other] = victims(scene, 2).map(({ host }) => host);
  return Promise.all([one.dropPacketsTo([other]), other.dropPacketsTo([one])]);
}

/**
 * TCP soon stalls both ways if all packets are dropped in one. Dropping only those to the peer port
 * leaves a broker that is heard and hears nothing, or the reverse.
 *
 * @param {Scene} scene
 */
function cutOneWay(scene) {
  const [victim] = victims(scene, 1);
  const others = scene.cluster.others(victim).map(({ host }) => host);
  const port = scene.random.pick([PEER_PORT, PEER_PORT, undefined]);
  const outbound = scene.random.below(2) === 0;
  scene.say(`${outbound ? 'outbound' : 'inbound'}, ${port ? 'connections' : 'packets'}`);
  if (outbound) return victim.host.dropPacketsTo(others, port);
  return Promise.all(others.map((host) => host.dropPacketsTo([victim.host], port)));
}

/** @typedef {(path: string, random: Scene['random']) => void} Harm */

/** @type {Harm} */
function flipBits(path, random) {
  const bytes = writtenBytes(path);
  for (let flips = 1 + random.below(5); flips > 0; flips--) {
    flipBit(path, random.below(bytes), random.below(8));
  }
}

/** @type {Harm} */
const truncate = (path, random) => truncateSync(path, random.below(writtenBytes(path)));

/** @type {Harm} */
const unlink = (path) => rmSync(path);

/**
 * @param {'segments' | 'index'} folder
 * @param {Harm} harm
 * @returns {Fault}
 */
function damage(folder, harm) {
  return async (scene) => {
    const { cluster, random, say } = scene;
    await cluster.settled();
    const [victim] = victims(scene, 1);
    await victim.stop(random.pick(['SIGKILL', 'SIGTERM']));
    // RocksDB does not depend on these files.
    const files = filesIn(`${victim.volume}/${folder}`).filter(
      ({ path }) => !/\/(LOG|OPTIONS|IDENTITY)[^/]*$/.test(path),
    );
    const { path } = random.pick(files);
    say(relative(victim.volume, path));
    victim.damaged = true;
    harm(path, random);
    victim.launch();
    await repaired(cluster, victim);
  };
}

/** @type {Fault} */
async function flipBitsWhileRunning(scene) {
  const { cluster, random } = scene;
  await cluster.settled();
  const [victim] = victims(scene, 1);
  victim.damaged = true;
  victim.broker.signal('SIGSTOP'); // so that the file is not deleted meanwhile
  flipBits(random.pick(filesIn(`${victim.volume}/segments`)).path, random);
  victim.broker.signal('SIGCONT');
  await linger(scene);
  // Damage that nobody reads is found by the scrub after a start.
  await restart(scene, [victim], 'SIGTERM');
  await repaired(cluster, victim);
}

/** @type {Fault} */
async function wipe(scene) {
  await scene.cluster.settled();
  const [victim] = victims(scene, 1);
  await victim.stop('SIGKILL');
  victim.wipe();
  await linger(scene);
  victim.launch();
  await scene.cluster.settled();
}

/** @type {Fault} */
async function resize({ cluster, say }) {
  const size = cluster.size === 3 ? 5 : 3;
  say(`to ${size}`);
  await cluster.resize(size);
  for (const member of cluster.members) member.supervised = true;
}

/**
 * Waits until a broker has scrubbed its volume since its last start, and has no damage left.
 *
 * @param {Scene['cluster']} cluster
 * @param {Member} member
 */
export async function repaired(cluster, member) {
  await cluster.settled();
  await waitFor(`broker ${member.nodeId} to be repaired`, () => {
    const scrub = member.broker.logLines.findLast((line) => line.includes('scrubbed the volume'));
    assert.equal(JSON.parse(scrub ?? '{}').left_damage, 'false', scrub ?? 'no scrub has ended');
    assert.ok(!readdirSync(member.volume).some((name) => name.startsWith('damaged-')));
    return true;
  });
  await cluster.settled();
}

/** @type {Record<string, Fault>} */
export const FAULTS = {
  'SIGKILL of one': (scene) => restart(scene, victims(scene, 1), 'SIGKILL'),
  'SIGKILL of several': (scene) =>
    restart(scene, victims(scene, scene.cluster.size - 1), 'SIGKILL'),
  'SIGKILL of all': (scene) => restart(scene, victims(scene, scene.cluster.size), 'SIGKILL'),
  'SIGKILL after a create': killAfterCreate,
  SIGTERM: (scene) => restart(scene, victims(scene, 1), 'SIGTERM'),
  SIGSTOP: freeze,
  partition: partition(cutOffMinority),
  'partition of one link': partition(cutOneLink),
  'one-way partition': partition(cutOneWay),
  'partition and SIGKILL': partition(cutOffMinority, (scene) =>
    restart(scene, victims(scene, 1), 'SIGKILL'),
  ),
  'one-way partition and SIGSTOP': partition(cutOneWay, freeze),
  'flipped bits in a segment': damage('segments', flipBits),
  'flipped bits in a segment in use': flipBitsWhileRunning,
  'flipped bits in the index': damage('index', flipBits),
  'truncated segment': damage('segments', truncate),
  'truncated index file': damage('index', truncate),
  'deleted segment': damage('segments', unlink),
  'deleted index file': damage('index', unlink),
  'wiped volume': wipe,
  resize,
  'resize and SIGKILL': async (scene) => {
    // One of the three that stay, since the resize starts and stops the others.
    const victim = scene.cluster.members[scene.random.below(3)];
    const resizing = resize(scene);
    const killing = sleep(scene.random.below(1000)).then(() => {
      scene.say(`of broker ${victim.nodeId}`);
      return restart(scene, [victim], 'SIGKILL');
    });
    await Promise.all([resizing, killing]);
  },
};
