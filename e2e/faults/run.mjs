// The fault run: `./dev faults [--minutes N] [--seed S]`. The seed fixes the faults, their order and
// their victims. It cannot fix the timing of real processes.

import { randomInt } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';

import { BrokerCluster } from '../support/broker-cluster.mjs';
import { FAULTS } from './faults.mjs';
import { isRefused } from './feature-checker.mjs';
import { Random } from './random.mjs';
import { Trial } from './trial.mjs';

const EXAMPLES_PER_RULE = 5;

function readOptions() {
  try {
    const { values } = parseArgs({
      options: { minutes: { type: 'string', default: '10' }, seed: { type: 'string' } },
    });
    const minutes = Number(values.minutes);
    if (!(minutes > 0)) throw new Error(`--minutes is "${values.minutes}"; it must be above 0`);
    return { minutes, seed: values.seed ?? String(randomInt(1e9)) };
  } catch (error) {
    console.error(`${/** @type {Error} */ (error).message}`);
    console.error('usage: ./dev faults [--minutes N] [--seed S]');
    process.exit(2);
  }
}

/** @param {string} text */
function report(text) {
  const time = new Date().toISOString().slice(11, 23);
  console.log(`${time} ${(performance.now() / 1000).toFixed(1).padStart(6)} s  ${text}`);
}

/**
 * Deals the faults like cards, so that each comes once before any comes again.
 *
 * @param {Trial} trial
 * @param {Random} random
 * @param {number} minutes
 */
async function injectFaults({ cluster, workload }, random, minutes) {
  const endMs = performance.now() + minutes * 60_000;
  /** @type {string[]} */
  const deck = [];
  for (let turn = 0; performance.now() < endMs && cluster.crashes.length === 0; turn++) {
    if (deck.length === 0) deck.push(...random.shuffled(Object.keys(FAULTS)));
    const name = String(deck.pop());
    /** @param {string} text */
    const say = (text) => report(`${name}: ${text}`);
    await FAULTS[name]({ cluster, workload, random: random.fork(turn), say });
    // Half of the faults meet a cluster that is still recovering from the one before.
    if (random.below(2)) await workload.progress();
    await sleep(random.below(500));
  }
  if (cluster.size !== 3) await cluster.resize(3);
}

/** @param {import('./history.mjs').History} history */
function reportTotals({ creates, publishes, pulls, acks, nacks, readBacks }) {
  for (const [kind, calls] of Object.entries({ creates, publishes, pulls, acks, nacks })) {
    const failed = calls.filter(({ error }) => error).length;
    report(`${kind}: ${calls.length - failed} confirmed, ${failed} failed`);
  }
  const messages = readBacks.reduce((sum, each) => sum + each.messages.length, 0);
  report(`read back: ${messages} messages in ${readBacks.length} readings`);
  const deadLetters = readBacks.flatMap((each) => each.messages).filter((each) => each.deadLetter);
  report(
    `features: ${deadLetters.length} dead letters, ${acks.filter(isRefused).length} stale acks`,
  );
}

/**
 * Shows that the disk faults hit something that mattered.
 *
 * @param {BrokerCluster} cluster
 */
function reportRepairs({ members }) {
  const lines = members.flatMap(({ log }) => log);
  /** @param {RegExp} pattern */
  const count = (pattern) => lines.filter((line) => pattern.test(line)).length;
  report(
    `repairs: ${count(/replac(ed|ing) a damaged/)} records, ` +
      `${count(/damaged data aside/)} volumes, ${count(/refilling a replica/)} refills of a replica`,
  );
}

/** @param {import('./checker.mjs').Violation[]} violations */
function reportViolations(violations) {
  for (const rule of new Set(violations.map((each) => each.rule))) {
    const found = violations.filter((each) => each.rule === rule);
    console.log(`\n${rule}: ${found.length}`);
    for (const { detail } of found.slice(0, EXAMPLES_PER_RULE)) console.log(`  ${detail}`);
  }
}

const { minutes, seed } = readOptions();
const random = new Random(seed);
const cluster = new BrokerCluster();
const trial = new Trial(cluster, random.fork('workload'));
const interruption = new Promise((_, reject) => {
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => reject(new Error(signal)));
});

async function run() {
  await cluster.start();
  for (const member of cluster.members) member.supervised = true;
  await trial.workload.start();
  await trial.workload.startFeatures();
  await injectFaults(trial, random, minutes);
  report('reading back');
  return trial.judge();
}

report(`seed ${seed}, for ${minutes} minutes`);
const violations = await Promise.race([run(), interruption]).catch((error) => [
  { rule: 'unfinished', detail: error.stack },
  ...cluster.crashes.map((detail) => ({ rule: 'crash', detail })),
]);
await trial.workload.stop();
await cluster.remove();
reportTotals(trial.history);
reportRepairs(cluster);
reportViolations(violations);
if (violations.length > 0) {
  const folder = cluster.saveLogs();
  writeFileSync(`${folder}/history.json`, JSON.stringify(trial.history));
  console.log(`\nFAILED with --seed ${seed}. The logs and the history are in ${folder}`);
} else {
  report(`passed with --seed ${seed}`);
}
// After an interruption, a fault may still be waiting for the cluster.
process.exit(violations.length > 0 ? 1 : 0);
