// Reads what a healed cluster holds, without acking any of it.

import { setTimeout as sleep } from 'node:timers/promises';

import { Subscription } from '../broker/fixture.mjs';
import { latestBacklogs } from '../support/admin.mjs';
import { waitFor } from '../support/wait.mjs';
import { PROJECT, describeDelivered } from './client.mjs';

/** @typedef {import('../support/member.mjs').Member} Member */
/** @typedef {import('./history.mjs').Delivered} Delivered */

// Longer than the workload's leases, some of which have to run out.
const PATIENCE_MS = 25_000;

/**
 * @param {Member} member
 * @returns {Promise<import('./history.mjs').Listing>}
 */
export async function listResources(member) {
  const names = [];
  for (const kind of ['Topics', 'Subscriptions']) {
    let pageToken = '';
    do {
      const request = { project: PROJECT, pageToken };
      const page = await waitFor(`a list of ${kind}`, () => member.call(`List${kind}`, request));
      for (const { name } of page[kind.toLowerCase()]) names.push(name);
      pageToken = page.nextPageToken;
    } while (pageToken);
  }
  return { broker: member.nodeId, names };
}

/**
 * Pulls each subscription through one of `members`, taking those in turn. It ends when all that
 * came matches every broker's backlog figures, or when nothing new has come for too long.
 *
 * @param {Member[]} members
 * @param {string[]} subscriptions
 * @returns {Promise<import('./history.mjs').ReadBack[]>}
 */
export async function readBack(members, subscriptions) {
  const readers = subscriptions.map((name, i) => new Reader(members[i % members.length], name));
  const watches = members.map(({ api }) => api.watchBacklog());
  let pending = readers;
  for (let lastNewsMs = performance.now(); pending.length > 0; await sleep(50)) {
    if (performance.now() - lastNewsMs > PATIENCE_MS) break;
    for (const reader of pending) {
      while (await reader.pull()) lastNewsMs = performance.now();
    }
    members.forEach(({ api, nodeId }, i) => {
      if (watches[i].status) watches[i] = api.watchBacklog();
      const backlogs = latestBacklogs(watches[i].responses);
      for (const { figures, name } of readers) {
        figures[i] = { broker: nodeId, backlog: backlogs.get(name) };
      }
    });
    pending = readers.filter(({ done }) => !done);
  }
  for (const watch of watches) watch.call.cancel();

  return readers.map(({ name, member, held, figures }) => ({
    subscription: name,
    source: `${members.length > 1 ? 'through' : 'from the volume of'} broker ${member.nodeId}`,
    messages: [...held.values()],
    figures,
  }));
}

/**
 * For a subscription that pulls cannot empty without acks, or would change. It tries until every
 * broker's figures match, since the end of a lease can still dead-letter a message.
 *
 * @param {Member[]} members
 * @param {string} subscription
 * @returns {Promise<import('./history.mjs').ReadBack>}
 */
export async function peekBack(members, subscription) {
  const watches = members.map(({ api }) => api.watchBacklog());
  for (const endMs = performance.now() + PATIENCE_MS; ; await sleep(50)) {
    const messages = await waitFor(`a Peek at ${subscription}`, () =>
      peek(members[0], subscription),
    );
    const figures = members.map(({ nodeId }, i) => ({
      broker: nodeId,
      backlog: latestBacklogs(watches[i].responses).get(subscription),
    }));
    const agree = figures.every(({ backlog }) => backlog?.messages === messages.length);
    if (!agree && performance.now() < endMs) continue;
    for (const watch of watches) watch.call.cancel();
    return { subscription, source: 'by Peek', messages, figures };
  }
}

/**
 * @param {Member} member
 * @param {string} subscription
 */
async function peek(member, subscription) {
  const messages = [];
  let pageToken = '';
  do {
    const page = await member.call('Peek', { subscription, maxMessages: 1000, pageToken });
    for (const message of page.messages) messages.push(describeDelivered({ message }));
    pageToken = page.nextPageToken;
  } while (pageToken);
  return messages;
}

class Reader {
  /** @type {Map<string, Delivered>} by id */
  held = new Map();
  /** @type {import('./history.mjs').ReadBack['figures']} */
  figures = [];
  #missing = false;

  /**
   * @param {Member} member
   * @param {string} name
   */
  constructor(member, name) {
    this.member = member;
    this.name = name;
  }

  get done() {
    return (
      this.#missing || this.figures.every(({ backlog }) => backlog?.messages === this.held.size)
    );
  }

  /** Returns whether anything new came. */
  async pull() {
    const subscription = new Subscription(this.member, this.name);
    const known = this.held.size;
    try {
      const received = await subscription.pullNow();
      for (const each of received) this.held.set(each.message.messageId, describeDelivered(each));
      if (received.length > 0) await subscription.setDeadline(received, 600);
    } catch (error) {
      // The checker reports what is missing in the end.
      this.#missing = String(error).includes('NOT_FOUND');
    }
    return this.held.size > known;
  }
}
