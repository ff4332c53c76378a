// Measures what clients of three brokers notice when one is lost or restarted, and what the three
// cost when idle. It has to run under isolated.sh. docs/performance.md has the method.

import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

import { PubSub } from '@google-cloud/pubsub';

import { BrokerCluster } from '../support/broker-cluster.mjs';
import { waitFor } from '../support/wait.mjs';
import { Service } from './service.mjs';

/** @typedef {import('../support/member.mjs').Member} Member */
/** @typedef {{startMs: number, endMs: number, failed: boolean}} Attempt */

const FAILOVER_ROUNDS = 11;
const ROLLING_RESTARTS = 3;
const IDLE_SECONDS = 10;
const PUBLISH_INTERVAL_MS = 5;
const TICKS_PER_SECOND = 100; // Linux's unit of CPU time in /proc

/**
 * Publishes on a fixed schedule, without waiting for answers.
 *
 * @param {() => Promise<unknown>} publish
 */
function startPublishing(publish) {
  /** @type {Attempt[]} in the order of their ends */
  const attempts = [];
  /** @type {Promise<unknown>[]} */
  const calls = [];
  const timer = setInterval(() => {
    const startMs = performance.now();
    /** @param {boolean} failed */
    const end = (failed) => () => attempts.push({ startMs, endMs: performance.now(), failed });
    calls.push(publish().then(end(false), end(true)));
  }, PUBLISH_INTERVAL_MS);
  const stop = async () => {
    clearInterval(timer);
    await Promise.all(calls);
  };
  return { attempts, stop };
}

/**
 * @template T
 * @param {import('../support/broker.mjs').Flags} flags
 * @param {(cluster: BrokerCluster) => Promise<T>} measure
 */
async function withCluster(flags, measure) {
  const cluster = new BrokerCluster(flags);
  try {
    const result = await measure(await cluster.start());
    if (cluster.crashes.length > 0) throw new Error(cluster.crashes.join('\n'));
    return result;
  } finally {
    await cluster.remove();
  }
}

/**
 * The times from a fault until a publish that was sent after it is confirmed, sorted. There is one
 * shard, so no publish can go round the lost leader.
 *
 * @param {(cluster: BrokerCluster, leader: Member) => Promise<unknown>} fault
 */
function timesToResume(fault) {
  return withCluster({ shards: '1' }, async (cluster) => {
    const { topic } = await cluster.members[0].queue();
    const timesMs = [];
    for (let round = 0; round < FAILOVER_ROUNDS; round++) {
      const leader = await cluster.leaderOf(1);
      const through = cluster.others(leader)[round % 2].via(topic);
      const { attempts, stop } = startPublishing(() => through.publish(['x']));
      try {
        await sleep(500 + Math.random() * 500); // so that no round is in step with a heartbeat
        const beforeMs = performance.now();
        await fault(cluster, leader);
        const afterMs = performance.now();
        const first = await waitFor('publishes to resume', () =>
          attempts.find(({ startMs, failed }) => startMs > afterMs && !failed),
        );
        timesMs.push(first.endMs - beforeMs);
      } finally {
        await cluster.heal();
        await stop();
      }
      await cluster.start();
    }
    return timesMs.sort((a, b) => a - b);
  });
}

/** Restarts the brokers as a StatefulSet does: from the last, each once the one before is ready. */
function rollingRestarts() {
  return withCluster({ 'stop-delay': '1' }, async (cluster) => {
    const service = await Service.start(cluster.members);
    const pubsub = new PubSub({ projectId: 'bench', apiEndpoint: service.address });
    try {
      const [topic] = await pubsub.createTopic('orders');
      await topic.createSubscription('billing');
      const publish = () => topic.publishMessage({ data: Buffer.from('x') });
      await publish();
      const { attempts, stop } = startPublishing(publish);
      try {
        for (let round = 0; round < ROLLING_RESTARTS; round++) {
          for (const member of [...cluster.members].reverse()) {
            await member.stop();
            await member.start();
          }
          await cluster.settled();
        }
      } finally {
        await stop();
      }
      return attempts;
    } finally {
      await pubsub.close();
      service.close();
    }
  });
}

/** The cores that three brokers use together, with 100 topics and subscriptions and no client. */
function idleCores() {
  return withCluster({}, async ({ members }) => {
    for (let i = 0; i < 100; i++) await members[0].queue();
    const cpuSeconds = () =>
      members.reduce((sum, { broker }) => {
        const fields = readFileSync(`/proc/${broker.pid}/stat`, 'utf8').split(') ')[1].split(' ');
        return sum + (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
      }, 0);
    await sleep(2000); // for the last checkpoints
    const before = cpuSeconds();
    await sleep(IDLE_SECONDS * 1000);
    return (cpuSeconds() - before) / IDLE_SECONDS;
  });
}

/** @param {...string} cells */
const printRow = (...cells) => console.log(`| ${cells.join(' | ')} |`);

/** @param {number[]} sortedMs */
const medianAndWorst = (sortedMs) =>
  `median ${sortedMs[sortedMs.length >> 1].toFixed(0)} ms, worst ${sortedMs.at(-1)?.toFixed(0)} ms`;

console.log('\nThree brokers, of which one is lost or restarted\n');
printRow('What', 'Measured', 'Target');
printRow('---', '---', '---');

const killed = await timesToResume((_, leader) => leader.stop('SIGKILL'));
printRow('Publishes resume after SIGKILL of the leader', medianAndWorst(killed), '1,000 ms');

const cutOff = await timesToResume((cluster, leader) => cluster.partition(leader));
printRow('Publishes resume after a silent partition', medianAndWorst(cutOff), '3,000 ms');

const attempts = await rollingRestarts();
const failures = attempts.filter(({ failed }) => failed).length;
const stallMs = attempts.reduce((most, { startMs, endMs }) => Math.max(most, endMs - startMs), 0);
printRow('Failed publishes in rolling restarts', `${failures} of ${attempts.length}`, '0');
printRow('Slowest publish in rolling restarts', `${stallMs.toFixed(0)} ms`, '250 ms');

printRow('CPU of three idle brokers', `${((await idleCores()) * 100).toFixed(1)}% of a core`, '');
